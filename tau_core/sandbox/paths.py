"""Opening a path that a running command may be swapping for a link."""

import errno
import os
import stat
from pathlib import Path

_FLAGS = getattr(os, "O_PATH", os.O_RDONLY) | os.O_NOFOLLOW


def open_without_links(path: Path) -> int:
    descriptor = os.open("/", _FLAGS)
    for name in path.parts[1:]:
        parent = descriptor
        try:
            descriptor = os.open(name, _FLAGS, dir_fd=parent)
        finally:
            os.close(parent)
    if stat.S_ISLNK(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.ELOOP, f"{path} has become a link")
    return descriptor
