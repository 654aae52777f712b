"""Linux can tell that nothing happened in some folders, which saves a second look at every file."""

import ctypes
import os
import select
import sys
import threading

# inotify's MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM and _TO, CREATE, DELETE, DELETE_ and MOVE_SELF
_CHANGES = 0xFCE
MAX_FOLDERS = 4000  # the user's other programs draw on the same supply of watches

_libc = ctypes.CDLL(None)


class Watch:
    def __init__(self) -> None:
        self._events: int = _libc.inotify_init1(os.O_CLOEXEC) if sys.platform == "linux" else -1
        self._room = MAX_FOLDERS

    def add(self, folder: int) -> None:
        if self._events >= 0:
            self._room -= 1
            name = b"/proc/self/fd/%d" % folder
            if self._room < 0 or _libc.inotify_add_watch(self._events, name, _CHANGES) < 0:
                self.close()

    def saw_nothing(self) -> bool:
        if self._events < 0:
            return False
        poll = select.poll()
        poll.register(self._events, select.POLLIN)
        return not poll.poll(0)

    def close(self) -> None:
        """From now on, anything may have happened."""
        if self._events >= 0:  # the kernel takes many milliseconds over this
            threading.Thread(target=os.close, args=[self._events]).start()
            self._events = -1
