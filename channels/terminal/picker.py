"""A list to choose from, which takes the input line's place while it is open."""

import asyncio
from collections.abc import Callable
from functools import partial

from prompt_toolkit.application import get_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.key_binding import KeyBindings

from channels.terminal.menus import Menu, Option
from channels.terminal.typeset import PROMPT_MARK, Row, clip, shorten
from tau_core.errors import TauError
from tau_core.language import _

SHOWN_ROWS = 12
FILTER_CHARS = 200
HERE = "● "

_STEPS = {"up": -1, "c-p": -1, "down": 1, "c-n": 1, "pageup": -SHOWN_ROWS, "pagedown": SHOWN_ROWS}


class Picker:
    """Keys that come while the list is being read wait for it, so none acts on a stale row."""

    def __init__(
        self, on_command: Callable[[str], None], on_fault: Callable[[TauError], None]
    ) -> None:
        self.filter = Buffer(multiline=False, on_text_changed=lambda line: self._refresh())
        self.keys = self._bind()
        self._on_command = on_command
        self._on_fault = on_fault
        self._menu: Menu | None = None
        self._shown: tuple[Menu, str] | None = None  # what the options were read for
        self._options: list[Option] = []
        self._start = self._total = self._chosen = self._top = 0
        self._is_reading = False
        self._held: list[Callable[[], None]] = []

    @property
    def is_open(self) -> bool:
        return self._menu is not None

    def open(self, menu: Menu) -> None:
        if not self.is_open:
            get_app().layout.focus(self.filter)
        self._menu, self._shown, self._options = menu, None, []
        self.filter.reset()
        self._refresh()

    def close(self) -> None:
        self._menu, self._options = None, []
        self._held.clear()
        get_app().layout.focus_last()

    def rows(self, width: int, height: int) -> list[Row]:
        if self._menu is None:
            return []
        room = max(1, min(SHOWN_ROWS, height - 2))
        lowest = min(self._chosen, max(0, len(self._options) - room))
        self._top = min(max(self._top, self._chosen - room + 1), lowest)
        shown = enumerate(self._options[self._top : self._top + room], self._top)
        return [
            [("bold", shorten(self._menu.title, width))],
            *(clip(_row(option, number == self._chosen), width) for number, option in shown),
            [("class:quiet", shorten(self._footer(), width))],
        ]

    def _footer(self) -> str:
        if self._is_reading:
            return _("Reading…")
        if self._options:
            place = f"{self._start + self._chosen + 1:,}/{self._total:,}"
            return _("{place} · ↑↓ move · type to filter · Enter chooses · Esc closes", place=place)
        return _("Nothing here. Esc closes.")

    def _bind(self) -> KeyBindings:
        keys = KeyBindings()
        actions = {key: partial(self._move, step) for key, step in _STEPS.items()}
        for key, action in (actions | {"enter": self._choose}).items():
            keys.add(key)(partial(self._press, action))
        for key in ("escape", "c-c", "c-d"):
            keys.add(key, eager=True)(lambda key: self.close())
        return keys

    def _press(self, action: Callable[[], None], *key: object) -> None:
        self._held.append(action)
        self._act()

    def _act(self) -> None:
        while self._held and not self._is_reading:
            self._held.pop(0)()

    def _move(self, step: int) -> None:
        self._chosen = max(0, min(self._chosen + step, len(self._options) - 1))
        self._refresh()

    def _choose(self) -> None:
        if not self._options:
            return
        outcome = self._options[self._chosen].leads_to
        if isinstance(outcome, str):
            self.close()
            self._on_command(outcome)
        else:
            self.open(outcome())

    def _wanted(self) -> tuple[Menu, str] | None:
        """What to read next: another list, or more of this one."""
        if self._menu is None:
            return None
        wanted = self._menu, self.filter.text.strip()[:FILTER_CHARS]
        nears_top = self._start > 0 and self._chosen < SHOWN_ROWS
        return wanted if wanted != self._shown or nears_top else None

    def _refresh(self) -> None:
        if self._wanted() and not self._is_reading:
            self._is_reading = True
            get_app().create_background_task(self._read_all())

    async def _read_all(self) -> None:
        try:
            while wanted := self._wanted():
                await self._read(*wanted)
                get_app().invalidate()
        except TauError as error:
            if self.is_open:
                self.close()
                self._on_fault(error)
        self._is_reading = False
        self._act()
        get_app().invalidate()

    async def _read(self, menu: Menu, text: str) -> None:
        is_more = (menu, text) == self._shown
        page = await asyncio.to_thread(menu.read, text, self._start if is_more else None)
        if menu is not self._menu:
            return
        self._shown, self._start, self._total = (menu, text), page.start, page.total
        if is_more:
            self._options[:0] = page.options
            self._chosen += len(page.options)
            self._top += len(page.options)
        else:
            self._options, self._top = list(page.options), 0
            usual = len(page.options) - 1 if menu.grows_at_end else 0
            self._chosen = next((n for n, o in enumerate(page.options) if o.is_here), max(0, usual))


def _row(option: Option, is_chosen: bool) -> Row:
    style = "class:prompt" if is_chosen else "class:quiet" if option.is_faint else ""
    return [
        ("class:prompt", PROMPT_MARK if is_chosen else "  "),
        ("class:question", HERE if option.is_here else "  "),
        ("class:quiet", option.margin),
        ("class:question", f"[{option.label}] " if option.label else ""),
        (style, option.text),
    ]
