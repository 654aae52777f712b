"""The desk's terminal: lines that scroll, one line of status below them, and single keys."""

import asyncio
import contextlib
import os
import shutil
import sys
import termios
import tty
from collections.abc import Callable, Iterator

import click

from hub.wording.plain import plain
from tau_core.secrets import scrub

ESCAPE = "\x1b"
FIRST_REPEAT_S = 0.7  # a key that is held begins to repeat within this
NEXT_REPEAT_S = 0.3

_CLEAR_LINE = "\r\x1b[K"


class Screen:
    """Without a terminal, each change of state is a line, and there is no level."""

    def __init__(self) -> None:
        self._is_terminal = sys.stdout.isatty()
        self._status = ""

    def show(self, text: str) -> None:
        line = plain(scrub(text)) + "\n"
        _write(_CLEAR_LINE + line + self._status if self._is_terminal else line)

    def set_status(self, state: str, level: str = "") -> None:
        status = f"{level} [{state}]".strip() if self._is_terminal else f"[{state}]"
        status = " ".join(plain(status).split())
        if self._is_terminal:
            status = status[: shutil.get_terminal_size().columns - 1]
        if status != self._status:
            self._status = status
            _write(_CLEAR_LINE + status if self._is_terminal else status + "\n")

    def close(self) -> None:
        if self._is_terminal:
            with contextlib.suppress(OSError):  # the terminal may be gone
                _write(_CLEAR_LINE)


class TalkKey:
    """A terminal reports no releases, but a key that is held repeats until it is let go."""

    def __init__(self, on_press: Callable[[], None], on_release: Callable[[], None]) -> None:
        self._on_press = on_press
        self._on_release = on_release
        self._timer: asyncio.TimerHandle | None = None

    def strike(self) -> None:
        loop = asyncio.get_running_loop()
        if self._timer:
            self._timer.cancel()
            self._timer = loop.call_later(NEXT_REPEAT_S, self._rest, True)
        else:
            self._timer = loop.call_later(FIRST_REPEAT_S, self._rest, False)
            self._on_press()

    def _rest(self, was_held: bool) -> None:
        self._timer = None
        if was_held:
            self._on_release()


@contextlib.contextmanager
def reading_keys(on_key: Callable[[str], None]) -> Iterator[None]:
    """Does nothing unless standard input is a terminal. Its end reads as Ctrl+D."""
    if not os.isatty(0):
        yield
        return

    def read() -> None:
        typed = ""
        with contextlib.suppress(OSError):
            typed = os.read(0, 4096).decode(errors="replace")
        # Arrow keys and pastes come as several different characters at once, and mean nothing.
        if len(set(typed)) <= 1:
            for key in typed.lower() or "\x04":
                on_key(key)

    loop, before = asyncio.get_running_loop(), termios.tcgetattr(0)
    tty.setcbreak(0)
    loop.add_reader(0, read)
    try:
        yield
    finally:
        loop.remove_reader(0)
        with contextlib.suppress(termios.error):
            termios.tcsetattr(0, termios.TCSAFLUSH, before)


def _write(text: str) -> None:
    click.echo(text.encode(errors="replace"), nl=False)
