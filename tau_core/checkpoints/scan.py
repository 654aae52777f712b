"""Bring the store's copy of some folders up to date, and note what has changed."""

import contextlib
import hashlib
import marshal
import os
import shutil
import stat
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from operator import attrgetter

from tau_core.checkpoints import disk
from tau_core.checkpoints.disk import Version, is_same, is_within
from tau_core.checkpoints.store import (
    BLOCK_BYTES,
    Change,
    Checkpoint,
    Reach,
    Store,
    folder_of,
    room_for,
)
from tau_core.checkpoints.watch import Watch
from tau_core.checkpoints.written import note_written
from tau_core.errors import TauError

MAX_FILE_BYTES = 200 * 2**20
MAX_DEPTH = 80
MAX_PATH_CHARS = 900
SPARE_DISK_BYTES = 200 * 2**20
OUTPUT = "/.tau/output"  # the hub's own, and read-only to the model

_STAMP = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_mode", "st_ino")


@dataclass
class Scan:
    """Nothing tells which of two running commands made a change. It goes to the later one, and
    to the one that is ``ending``; with none running, it is the owner's."""

    store: Store
    reach: Reach
    max_bytes: int  # for the copy of ``reach``
    ending: Checkpoint | None = None
    ended_ns: int | None = None  # after a crash: what is newer is somebody else's work
    stop: threading.Event = field(default_factory=threading.Event)
    watch: Watch | None = None  # is given every folder
    is_quiet: bool = False  # what has changed is no command's work

    def run(self) -> list[str]:
        """The paths of what could not be kept."""
        self._running = self.store.still_open()
        self._unkept: list[str] = []
        self._written: list[str] = []
        self._later: set[str] = set()
        self._links: dict[tuple[int, int, int], set[str]] = defaultdict(set)
        self._disk_room = shutil.disk_usage(folder_of(self.store.home)).free - SPARE_DISK_BYTES
        self._room = self.max_bytes
        for root in self.reach.roots:
            self._room -= self.store.size_under(root)
            self._stamps = {} if self.reach.file else self.store.stamps_under(root)
            self._root, self._now_ns = root, time.time_ns()
            try:
                with disk.parent_of(root) as parent:
                    self._visit(parent, root.rpartition("/")[0], self.is_quiet)
            except OSError:
                self._unkept.append(root)
        note_written(self.store.home, self._written)
        # A change to a file with a name elsewhere could not be taken back there.
        shared = (paths for (*__, count), paths in self._links.items() if len(paths) < count)
        return [*self._unkept, *(path for paths in shared for path in paths)]

    def _visit(self, folder: int, path: str, is_quiet: bool) -> None:
        if self.stop.is_set():
            raise TauError("Stopped.")
        goal = self.reach.file or self._root
        only = None if is_within(path, goal) else goal[len(path) + 1 :].partition("/")[0]
        if self.watch and not only:
            self.watch.add(folder)
        found = _list(folder, [only] if only else os.listdir(folder))
        if self.watch and only and not any(stat.S_ISDIR(seen.st_mode) for seen in found.values()):
            self.watch.close()  # the root is a file
        stamp = hashlib.sha1(marshal.dumps([[*found], [*map(_STAMP, found.values())]], 2)).digest()
        if only or self._stamps.get(path) != stamp or not self._pass(folder, path, found, is_quiet):
            self._update(folder, path, found, only, b"" if only else stamp, is_quiet)

    def _pass(
        self, folder: int, path: str, found: dict[str, os.stat_result], is_quiet: bool
    ) -> bool:
        """Go through an unchanged folder to those in it, if that needs none of its entries."""
        inner = {f"{path}/{n}": seen for n, seen in found.items() if stat.S_ISDIR(seen.st_mode)}
        new = (child for child in inner if child not in self._stamps)
        if not all(self._is_left_out(folder, child, None) for child in new):
            return False
        known = [child for child in inner if child in self._stamps]
        return all(self._enter(folder, child, inner[child], is_quiet) for child in known)

    def _update(
        self,
        folder: int,
        path: str,
        found: dict[str, os.stat_result],
        only: str | None,
        stamp: bytes,
        is_quiet: bool,
    ) -> None:
        stored = self.store.entries_of(path)
        entries = dict(stored)
        for name in [only] if only else sorted({*stored, *found}):
            child, old, seen = f"{path}/{name}", stored.get(name), found.get(name)
            if child in self.reach.hidden and child != self._root:
                continue
            if seen is None:
                new = None
            elif not stat.S_ISDIR(seen.st_mode):
                new = self._keep_file(folder, child, seen, old)
                if seen.st_nlink > 1 and "/.git/objects/" not in child:  # git never rewrites those
                    self._links[seen.st_dev, seen.st_ino, seen.st_nlink].add(child)
                    stamp = b""
            elif self._is_left_out(folder, child, old):
                continue
            else:
                new = self._keep_folder(folder, child, seen, old, is_quiet)
            if old and old.is_folder and not (new and new.is_folder):
                self._drop(child, is_quiet)
            if not (is_quiet or is_same(old, new)):
                self._note(Change(child, old, new))
            if new is None:
                entries.pop(name, None)
                continue
            entries[name] = new
            if new.content is None:
                self._unkept.append(child)
            if new.content is None or not (new.ctime_ns or new.is_folder):
                stamp = b""
        if entries != stored or (not only and self._stamps.get(path) != stamp):
            self.store.set_entries(path, entries, stamp)

    def _is_left_out(self, parent: int, path: str, old: Version | None) -> bool:
        """What has been kept stays so, or a command could declare it a cache and then delete it."""
        if path == self._root:
            return False
        if path in self.reach.hidden or path.endswith(OUTPUT):
            return True
        is_cache = old is None and disk.is_cache(parent, path.rpartition("/")[2])
        if is_cache and self.watch:  # a hard link made there would change a kept file unseen
            self.watch.close()
        return is_cache

    def _keep_folder(
        self, parent: int, path: str, seen: os.stat_result, old: Version | None, is_quiet: bool
    ) -> Version:
        was_unread = old is not None and old.is_folder and old.content is None
        if not (old and old.is_folder) and self._makers_of(path):
            self.store.forget(path)  # what a checkpoint of that folder alone has left
            self._stamps.pop(path, None)
        is_locked = seen.st_mode & 0o500 != 0o500 and (was_unread or not self._makers_of(path))
        is_read = not is_locked and self._enter(parent, path, seen, is_quiet or was_unread)
        if not is_read:
            self.store.forget(path)
        is_whole = is_read and not (was_unread and self.reach.file)
        return Version(seen.st_mode, 0, 0, 0, 0, seen.st_uid, seen.st_gid, "" if is_whole else None)

    def _enter(self, parent: int, path: str, seen: os.stat_result, is_quiet: bool) -> bool:
        if path in self.reach.hidden and path != self._root:
            return True
        name = path.rpartition("/")[2]
        try:
            if len(path) > MAX_PATH_CHARS or path.count("/") > MAX_DEPTH:
                return False
            with disk.unlocked(parent, name, seen, 0o500), disk.opened(parent, name) as folder:
                self._visit(folder, path, is_quiet)
        except OSError:
            self._drop(path, is_quiet)  # undo finds out what is still there
            return False
        return True

    def _keep_file(
        self, parent: int, path: str, seen: os.stat_result, old: Version | None
    ) -> Version:
        if old and old.content is not None and old == Version.of(seen, old.content):
            return old
        name, content, size = path.rpartition("/")[2], None, seen.st_size + BLOCK_BYTES
        self._room += room_for(old)
        if seen.st_size <= MAX_FILE_BYTES and size <= min(self._room, self._disk_room):
            may_unlock = self._makers_of(path) and not (old and old.content is None)
            needed = stat.S_IRUSR if may_unlock else 0
            with contextlib.suppress(OSError), disk.unlocked(parent, name, seen, needed):
                content = disk.read_content(parent, name, seen, self.store.add_chunk)
                self._room -= size
                self._disk_room -= size
        new = Version.of(seen, content)
        if self.ended_ns and seen.st_ctime_ns > self.ended_ns:
            self._later.add(path)
        return new if disk.is_settled(seen, self._now_ns) else new._replace(ctime_ns=0)

    def _drop(self, folder: str, is_quiet: bool) -> None:
        """All that ``folder`` held is gone."""
        for name, old in self.store.entries_of(folder).items():
            self._room += room_for(old)
            if old.is_folder:
                self._drop(f"{folder}/{name}", is_quiet)
            if not is_quiet:
                self._note(Change(f"{folder}/{name}", old, None))
        self.store.forget(folder)
        self._stamps.pop(folder, None)

    def _makers_of(self, path: str) -> list[Checkpoint]:
        running = [each for each in self._running if each.reach.root_of(path)]
        return running[:1] + [each for each in running[1:] if each == self.ending]

    def _note(self, change: Change) -> None:
        if change.after and change.path in self._later:  # it matches no file, so undo leaves it
            change = change._replace(after=change.after._replace(content=None, inode=-1))
        for maker in (makers := self._makers_of(change.path)):
            self.store.add_change(maker, change)
        if makers and change.after and change.after.is_file:
            self._written.append(change.path)


def _list(folder: int, names: list[str]) -> dict[str, os.stat_result]:
    try:
        return {name: os.lstat(name, dir_fd=folder) for name in names}
    except FileNotFoundError:
        return {name: seen for name in names if (seen := disk.status_of(folder, name))}
