"""Styled text, written from start to end."""

from dataclasses import replace

from hub.chat.styled import Span
from tau_core.messages import Json


class Page:
    """The text so far. Line breaks are owed until more text comes, so none end up in a style."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length = 0
        self._inked = 0  # where the last piece that was not just white space ended
        self._breaks = 0
        self._after_marker = False
        self._spans: list[Span] = []
        self._open: dict[str, Span] = {}

    def write(self, text: str) -> None:
        body = text.rstrip("\n")
        if body:
            lead = "\n" * self._breaks if self._length else ""
            for span in self._open.values():
                if span.start == self._length:
                    span.start += len(lead)
            self._pieces += (lead, body)
            self._length += len(lead) + len(body)
            self._inked = self._inked if body.isspace() else self._length
            self._breaks, self._after_marker = 0, False
        self._breaks += len(text) - len(body)

    def write_marker(self, marker: str) -> None:
        """Begin a list item, whose first block stays on this line."""
        self._breaks = max(self._breaks, 1)
        self.write(marker)
        self._after_marker = True

    def separate(self, breaks: int) -> None:
        if not self._after_marker:
            self._breaks = max(self._breaks, breaks)

    def open(self, style: str, details: Json | None = None) -> Span | None:
        """A style that is already open is not nested."""
        if self.is_open(style):
            return None
        self._open[style] = span = Span(style, self._length, self._length, details or {})
        self._spans.append(span)
        return span

    def is_open(self, style: str) -> bool:
        return style in self._open

    def close(self, span: Span | None) -> None:
        """A style with nothing to show would hide its address or language, so that is written."""
        if span:
            self._open.pop(span.type).end = self._length
            if self._inked <= span.start:
                self.write(" ".join(span.details.values()))

    def write_styled(self, text: str, style: str) -> None:
        span = self.open(style)
        self.write(text)
        self.close(span)

    def write_with_spans(self, text: str, spans: list[Span]) -> None:
        """Add what another page has finished."""
        self.write(text)
        shift = self._length - len(text)
        self._spans += [replace(s, start=s.start + shift, end=s.end + shift) for s in spans]

    def finish(self) -> tuple[str, list[Span]]:
        return "".join(self._pieces), [span for span in self._spans if span.start < span.end]
