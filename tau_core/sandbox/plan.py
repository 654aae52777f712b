"""What one command sees. Other parts add to it before the command starts."""

import os
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tau_core.sandbox.network_hook import Intercept

Mode = Literal["write", "read", "hide"]


class Clock:
    """Counts a command's time, but not while the owner is being asked."""

    def __init__(self) -> None:
        self._counted = 0.0
        self._since = time.monotonic()
        self._pauses = 0

    @property
    def seconds(self) -> float:
        return self._counted + (0 if self._pauses else time.monotonic() - self._since)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._counted = self.seconds
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            self._since = time.monotonic()


@dataclass
class Plan:
    """Paths are the same inside. The nearest one above a file counts."""

    folder: Path  # the conversation's, which is writable
    read_only: list[Path] = field(default_factory=list)
    writable: list[Path] = field(default_factory=list)  # beside ``folder``
    protected: list[Path] = field(default_factory=list)  # read-only, within writable ones
    hidden: list[Path] = field(default_factory=list)
    links: dict[Path, Path] = field(default_factory=dict)  # the owner's spellings of these paths
    env: dict[str, str] = field(default_factory=dict)
    path: list[Path] = field(default_factory=list)  # put ahead of PATH
    wrapper: list[str] = field(default_factory=list)  # runs inside, ahead of the shell
    ports: list[int] = field(default_factory=list)  # on loopback, which Seatbelt lets through
    hosts: set[str] = field(default_factory=set)  # granted to this command, as by its skill
    intercepts: dict[str, Intercept] = field(default_factory=dict)  # by host
    # bubblewrap gives these the id of the sandbox's first process, and holds the command for them.
    before_start: list[Callable[[int], Awaitable[None]]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # lines for the model's result
    clock: Clock = field(default_factory=Clock)
    background: bool = False

    def show(self, path: Path, is_writable: bool = False) -> None:
        """Add a path that may have symlinks in it, which those in the lists may not."""
        real = Path(os.path.realpath(path))
        (self.writable if is_writable else self.read_only).append(real)
        if real != path:
            self.links[path] = real

    def modes(self) -> dict[Path, Mode]:
        """Outer places first. Of two modes for one place, the stricter counts."""
        modes: dict[Path, Mode] = dict.fromkeys((self.folder, *self.writable), "write")
        modes |= dict.fromkeys(self.read_only, "read")
        modes |= dict.fromkeys(self.hidden, "hide")
        for path in self.protected:
            if mode_of(path, modes) == "write":
                modes[path] = "read"
        # A place that is listed cannot be renamed, so nothing can be swapped in for these.
        for path in [path for path, mode in modes.items() if mode != "write"]:
            modes |= {above: "write" for above in path.parents if mode_of(above, modes) == "write"}
        return dict(sorted(modes.items()))


def mode_of(path: Path, modes: dict[Path, Mode]) -> Mode | None:
    return next((modes[place] for place in (path, *path.parents) if place in modes), None)
