"""Finds what needs guarding in writable folders. An unchanged folder costs one ``stat``."""

import contextlib
import os
import stat
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tau_core.checkpoints.disk import is_settled, parent_of, set_mode
from tau_core.sandbox.run_later import IN_GIT, NAMES, is_git_folder

PACKAGES = frozenset({"node_modules", "site-packages"})  # nobody opens an editor or a shell there
REMEMBERED_ROOTS = 16


class _Listing(NamedTuple):
    stamp: tuple[int, int] | None
    folders: list[str]
    run_later: list[str]
    pipes: list[str]
    hard_links: list[str]
    links: list[str]


_listings: dict[str, dict[str, _Listing]] = {}  # by root, then by folder


@dataclass
class Survey:
    run_later: list[Path] = field(default_factory=list)
    pipes: list[Path] = field(default_factory=list)
    hard_links: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # symbolic ones, outside of packages
    locked: list[str] = field(default_factory=list)  # folders that were not looked into

    def linked_from_outside(self) -> list[Path]:
        """Files that have more names than were found."""
        names = defaultdict(list)
        for path in self.hard_links:
            with contextlib.suppress(OSError):
                found = os.lstat(path)
                names[found.st_dev, found.st_ino, found.st_nlink].append(path)
        return [
            Path(p) for (*__, count), paths in names.items() if len(paths) < count for p in paths
        ]


def survey(roots: list[str], skipped: set[str], may_unlock: bool) -> Survey:
    """A command may lock a folder to hide what it has made. One that the owner locked stays so."""
    found = Survey()
    for root in roots:
        known, listings, pending = _listings.pop(root, {}), {}, [root]
        while pending:
            folder = pending.pop()
            try:
                listing = _list(folder, known.get(folder), may_unlock or folder == root)
            except OSError:  # it is gone, or somebody else's
                continue
            if not listing:
                found.locked.append(folder)
                continue
            listings[folder] = listing
            found.links += listing.links
            pending += (path for path in listing.folders if path not in skipped)
            found.run_later += map(Path, listing.run_later)
            found.pipes += map(Path, listing.pipes)
            found.hard_links += listing.hard_links
        _listings[root] = listings
    for root in list(_listings)[:-REMEMBERED_ROOTS]:
        _listings.pop(root, None)
    return found


def _list(folder: str, known: _Listing | None, may_unlock: bool) -> _Listing | None:
    seen = os.lstat(folder)
    stamp = seen.st_ino, seen.st_ctime_ns
    if known and known.stamp == stamp:
        return known
    if not stat.S_ISDIR(seen.st_mode):
        raise NotADirectoryError(folder)
    parts = folder.split("/")
    if seen.st_mode & 0o500 != 0o500 and seen.st_uid == os.geteuid():
        if not may_unlock:
            return None
        with parent_of(folder) as parent:
            set_mode(parent, parts[-1], seen.st_mode | 0o500)
    listing = _Listing(stamp if is_settled(seen, time.time_ns()) else None, [], [], [], [], [])
    with os.scandir(folder) as scan:
        entries = [(entry.name.lower(), entry) for entry in scan]
    is_package = not PACKAGES.isdisjoint(parts)
    guarded = frozenset() if is_package else NAMES
    if is_git_folder(parts[-1], {name for name, __ in entries}):
        guarded |= IN_GIT
    for name, entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        if name in guarded or (name == ".git" and not is_folder):
            listing.run_later.append(entry.path)
        if is_folder:
            listing.folders.append(entry.path)
            continue
        with contextlib.suppress(FileNotFoundError):
            status = entry.stat(follow_symlinks=False)
            if stat.S_ISFIFO(status.st_mode):
                listing.pipes.append(entry.path)
            elif stat.S_ISLNK(status.st_mode) and not is_package and name not in PACKAGES:
                listing.links.append(entry.path)
            elif status.st_nlink > 1 and stat.S_ISREG(status.st_mode):
                listing.hard_links.append(entry.path)
    return listing
