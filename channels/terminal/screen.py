"""The terminal's last rows: a streaming reply, a status line and the input.

Everything final is printed above them, into the terminal's own scrollback.
"""

import sys
from collections.abc import Callable, Iterable, Iterator

from prompt_toolkit import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import (
    BufferControl,
    CompletionsMenu,
    ConditionalContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    Window,
)
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.widgets import SearchToolbar

from channels.terminal.mentions import complete_mention
from channels.terminal.picker import Picker
from channels.terminal.typeset import STYLE, Block, Row, clip, shorten, typeset, typeset_end
from channels.terminal.view import ChatView
from hub.wording.plain import plain
from tau_core.language import _

FRAME_S = 1 / 30
WIDEST_TEXT = 110
INPUT_ROWS = 10
LONE_ESCAPE_S = 0.1  # after which Esc begins no other key's sequence


class LineCompleter(Completer):
    def __init__(self) -> None:
        self.commands: dict[str, str] = {}

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if typed.startswith("/"):
            for name, description in sorted(self.commands.items()):
                if name.startswith(typed[1:].lower()):
                    meta = plain(" ".join(description.split()))
                    yield Completion(f"/{name}", -len(typed), display_meta=meta)
        for name, replaced in complete_mention(typed):
            yield Completion(name, -replaced)


class Screen:
    def __init__(
        self,
        view: ChatView,
        line: Buffer,
        picker: Picker,
        keys: KeyBindings,
        status: Callable[[], str],
        prompt: Callable[[], tuple[str, str]],
    ) -> None:
        self._view = view
        self._line = line
        self._picker = picker
        self._status = status
        self._prompt = prompt
        self._last: Block | None = None
        search = SearchToolbar(backward_search_prompt=_("Search: "), ignore_case=True)
        entry = Window(
            BufferControl(line, search_buffer_control=search.control, preview_search=True),
            get_line_prefix=self._margin,
            wrap_lines=True,
            dont_extend_height=True,
            height=Dimension(min=1, max=INPUT_ROWS),
        )
        sieve = Window(
            BufferControl(picker.filter, key_bindings=picker.keys),
            get_line_prefix=lambda *place: [("class:quiet", _("Filter: "))],
            height=1,
        )
        picking = Condition(lambda: picker.is_open)
        inputs = ConditionalContainer(entry, ~picking), ConditionalContainer(sieve, picking)
        live = Window(FormattedTextControl(self._live), dont_extend_height=True)
        output = Vt100_Output.from_pty(sys.stdout, default_color_depth=ColorDepth.from_env())
        output.enable_cpr = False  # no cursor report to wait for, or to leak into the shell
        self.app: Application[None] = Application(
            Layout(HSplit([live, *inputs, search, CompletionsMenu(max_height=8)]), entry),
            style=STYLE,
            key_bindings=keys,
            erase_when_done=True,
            min_redraw_interval=FRAME_S,
            before_render=lambda _: self._make_room(),
            output=output,
        )
        self.app.ttimeoutlen = LONE_ESCAPE_S

    def print_blocks(self) -> None:
        rows: list[Row] = []
        for block in self._view.blocks:
            if block.is_apart_from(self._last):
                rows.append([])
            rows += typeset(block, self._width)
            self._last = block
        self._view.blocks.clear()
        if rows:
            self.app.print_text([*_joined(rows), ("", "\n")])

    @property
    def _width(self) -> int:
        return max(8, min(self.app.output.get_size().columns - 1, WIDEST_TEXT))

    def _make_room(self) -> None:
        # Not run_in_terminal: it leaves raw mode, which garbles keys that are pressed meanwhile.
        if self._view.blocks:
            self.app.renderer.erase()
            self.print_blocks()

    def _live(self) -> StyleAndTextTuples:
        rows: list[Row] = [[]]
        if self._picker.is_open:
            height = self.app.output.get_size().rows - 2
            return _joined(rows + self._picker.rows(self._width, height))
        for subtask in self._view.subtasks:
            rows.append(clip([("class:quiet", "  ├ "), ("", subtask)], self._width))
        if (draft := self._view.progress.draft).strip():
            typed_rows = min(self._line.document.line_count, INPUT_ROWS)
            height = max(1, self.app.output.get_size().rows - typed_rows - 4)
            rows += [*typeset_end(draft, self._width, height), []]
        if status := self._status():
            rows.append([("class:quiet", shorten(status, self._width))])
        return _joined(rows)

    def _margin(self, line_number: int, wrap_count: int) -> StyleAndTextTuples:
        return [("", "  ") if line_number or wrap_count else self._prompt()]


def _joined(rows: Iterable[Row]) -> StyleAndTextTuples:
    pieces: StyleAndTextTuples = [piece for row in rows for piece in (("", "\n"), *row)]
    return pieces[1:]
