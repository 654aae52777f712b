"""Which files the model has written. An address in one is the model's own, and no link."""

import contextlib
import hashlib
import os
import unicodedata
from pathlib import Path

from tau_core.errors import TauError
from tau_core.home import Home
from tau_core.tools.files.access import KEPT, Place


def mark_as_written(home: Home, place: Place) -> None:
    mark = _mark_of(home, place)
    mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    mark.touch(0o600)


def may_be_written(home: Home, place: Place) -> bool:
    """Also in an earlier conversation, or by a command. A command's output is in tau's folder."""
    from tau_core.checkpoints.disk import CACHES, MARKED_CACHES
    from tau_core.checkpoints.store import folder_of, open_store
    from tau_core.checkpoints.written import list_of, was_written

    if place.name.casefold().startswith(f"{KEPT}/") or _mark_of(home, place).exists():
        return True
    if not folder_of(home).exists() and not list_of(home).exists():
        return False
    names = {name.casefold() for name in place.path.parent.parts}
    if not names.isdisjoint({*CACHES, *MARKED_CACHES}):  # nothing notes what changes in these
        return True
    # A running command's changes are noted only at its end.
    with contextlib.suppress(TauError), open_store(home) as store:
        running, changed_at = store.still_open(), place.check_file().st_ctime
        if any(c.reach.root_of(str(place.path)) and changed_at > c.at - 2 for c in running):
            return True
        return was_written(home, str(place.path))
    return True  # in doubt


def _mark_of(home: Home, place: Place) -> Path:
    name = unicodedata.normalize("NFC", place.name).casefold()  # as some disks compare names
    return home.data / "written" / hashlib.sha256(os.fsencode(name)).hexdigest()
