"""Which files the model has written. An address in one is the model's own, and no link."""

import hashlib
import os
import unicodedata
from pathlib import Path

from tau_core.home import Home
from tau_core.tools.files.access import KEPT, Place


def mark_as_written(home: Home, place: Place) -> None:
    mark = _mark_of(home, place)
    mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    mark.touch(0o600)


def may_be_written(home: Home, place: Place) -> bool:
    """Also in an earlier conversation. Old versions of such files lie in tau's own folder."""
    return place.name.casefold().startswith(f"{KEPT}/") or _mark_of(home, place).exists()


def _mark_of(home: Home, place: Place) -> Path:
    name = unicodedata.normalize("NFC", place.name).casefold()  # as some disks compare names
    return home.data / "written" / hashlib.sha256(os.fsencode(name)).hexdigest()
