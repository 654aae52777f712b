"""What the model sees: a pure function of one path through the tree."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain, pairwise

from tau_core.messages import (
    AssistantMessage,
    Image,
    Json,
    Message,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    UserMessage,
)
from tau_core.sessions.entries import (
    Branch,
    Compaction,
    Elision,
    Entry,
    Foreign,
    Note,
    Prefix,
    Restoration,
    Revision,
    Shortcut,
    State,
)
from tau_core.trace import Trace

BYTES_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1600
TOKENS_PER_MESSAGE = 4

GAP = UserMessage((Text("[Some messages are left out here.]"),))
OUTDATED = UserMessage((Text("[The system prompt changed here.]"),))


class Context:
    def __init__(self, path: Sequence[Entry] = ()) -> None:
        self.prefix: Prefix | None = None
        self.sections: dict[str, str] = {}  # as the model knows them, revisions included
        self.revisions: dict[str, Revision] = {}  # of the present prefix, by entry id
        self.summary = ""  # of everything before ``verbatim``
        self.verbatim: dict[str, Message] = {}  # by entry id
        self.trace = Trace()
        self.state: Json = {}  # never shown to the model
        self.estimated_tokens = 0  # of the messages alone
        self.counted_tokens = 0  # the provider's count of the whole prompt, plus what came since
        self.lead: tuple[Message, ...] = ()  # the summary, as the model reads it
        self.compacted_at: str | None = None
        self._gaps: dict[str, tuple[str, str]] = {}  # by place: the elision, and its ``first``
        self._prefixed_at: list[str] = []  # the entries that began or ended the latest prefix
        # An imported prefix is never used, but what is bound to it holds if ours is the same.
        self._imported: Json | None = None
        self._restored = {e.body.elision for e in path if isinstance(e.body, Restoration)}
        self._bound: list[str] = []  # messages with parts that only this prefix accepts
        for entry in path:
            self.add(entry)

    @property
    def system(self) -> str:
        return "\n\n".join(filter(None, self.prefix.sections.values())) if self.prefix else ""

    @property
    def messages(self) -> tuple[Message, ...]:
        return (*self.lead, *self.verbatim.values())

    @property
    def to_summarise(self) -> dict[str, Message]:
        """``verbatim`` without quotes from the system prompt, which the owner may take back."""
        return self.verbatim | dict.fromkeys(self.revisions, OUTDATED)

    @property
    def is_bound_to_prefix(self) -> bool:
        return bool(self._bound)

    def sources(self) -> set[str | None]:
        """The entries from which the messages and the prefix can be made again."""
        gaps = (makers for place, makers in self._gaps.items() if place in self.verbatim)
        return {*self.verbatim, *chain(*gaps), self.compacted_at, *self._prefixed_at}

    def span(self, first: str, last: str) -> list[str]:
        """The messages from ``first`` to ``last``, widened to keep calls with their results."""
        if first not in self.verbatim:
            return []
        ids, messages = list(self.verbatim), list(self.verbatim.values())
        start = ids.index(first)
        stop = (ids.index(last) if last in self.verbatim else start) + 1
        while start and isinstance(messages[start], ToolResult):
            start -= 1
        while stop < len(ids) and isinstance(messages[stop], ToolResult):
            stop += 1
        return ids[start:stop]

    def add(self, entry: Entry) -> None:
        """A ``Restoration`` takes effect only in the path that a context is made with."""
        self.trace.absorb(getattr(body := entry.body, "trace", None))
        match body:
            case Prefix():
                if self._imported and self._imported == asdict(body) and not self.revisions:
                    self._prefixed_at.append(entry.id)
                else:
                    self._end_prefix(entry.id)
                self.prefix, self.sections, self._imported = body, dict(body.sections), None
            case Foreign({"type": "prefix"} as imported):
                self._end_prefix(entry.id)
                self._imported = imported
            case Compaction():
                self._compact(entry.id, body)
            case Elision() | Restoration():
                self._end_prefix(entry.id)
                if isinstance(body, Elision) and entry.id not in self._restored:
                    self._elide(entry.id, body)
                self._recount()
            case Branch() if body.summary:
                intro = "A summary of a branch of this conversation that the user has left:"
                self._show(entry.id, _aside(f"{intro}\n{body.summary}"))
            case State(name, None):
                self.state.pop(name, None)
            case State(name, value):
                self.state[name] = value
            case Shortcut():
                self.trace, self.state = copy.deepcopy(body.trace), dict(body.state)
                self.counted_tokens = body.counted_tokens
            case Revision():
                self.sections |= body.sections
                self.revisions[entry.id] = body
                self._show(entry.id, _aside(body.text))
            case Note():
                self._show(entry.id, _aside(body.text))
            case UserMessage():
                head = (Text(body.now),) if body.now else ()
                self._show(entry.id, UserMessage(head + body.content))
            case AssistantMessage():
                self._show(entry.id, body)
                self.counted_tokens = body.usage.total or self.counted_tokens
                if portable(body) is not body:
                    self._bound.append(entry.id)
            case ToolResult():
                self._show(entry.id, replace(body, trace=None))

    def _show(self, entry_id: str, message: Message) -> None:
        self.verbatim[entry_id] = message
        tokens = estimate_tokens(message)
        self.estimated_tokens += tokens
        self.counted_tokens += tokens

    def _end_prefix(self, cause: str) -> None:
        self.prefix, self._imported, self._prefixed_at = None, None, [cause]
        while self.revisions:  # the next prefix has all that still holds of them
            entry_id, _ = self.revisions.popitem()
            saved = estimate_tokens(self.verbatim[entry_id]) - estimate_tokens(OUTDATED)
            self.verbatim[entry_id] = OUTDATED
            self.estimated_tokens -= saved
        while self._bound:
            entry_id = self._bound.pop()
            self.verbatim[entry_id] = portable(self.verbatim[entry_id])

    def _elide(self, cause: str, elision: Elision) -> None:
        """One gap stands for the span, and for the gaps next to it."""
        if not (span := self.span(elision.first, elision.last)):
            return
        for entry_id in span[1:]:
            del self.verbatim[entry_id]
        self.verbatim[span[0]], self._gaps[span[0]] = GAP, (cause, elision.first)
        for (_, earlier), (entry_id, later) in pairwise(list(self.verbatim.items())):
            if earlier is later is GAP:
                del self.verbatim[entry_id]

    def _compact(self, cause: str, compaction: Compaction) -> None:
        self._end_prefix(cause)
        # A session is loaded from its latest compaction's first kept entry, so that of an earlier
        # one may be missing; all that was loaded comes after it.
        if compaction.first_kept is None or compaction.first_kept in self.verbatim:
            for entry_id in list(self.verbatim):
                if entry_id == compaction.first_kept:
                    break
                del self.verbatim[entry_id]
        self.summary, self.state = compaction.summary, dict(compaction.state)
        self.lead, self.compacted_at = (_aside(_format_summary(compaction)),), cause
        self._recount()

    def _recount(self) -> None:
        self.estimated_tokens = self.counted_tokens = sum(map(estimate_tokens, self.messages))


def estimate_tokens(message: Message) -> int:
    tokens = TOKENS_PER_MESSAGE
    for block in message.content:
        if isinstance(block, Image):
            tokens += TOKENS_PER_IMAGE
        else:
            text = f"{block.name}{block.arguments}" if isinstance(block, ToolCall) else block.text
            tokens += len(text.encode(errors="replace")) // BYTES_PER_TOKEN
    return tokens


def _format_summary(compaction: Compaction) -> str:
    lines = [f"A summary of the conversation so far:\n{compaction.summary}"]
    trace = compaction.trace
    for label, files in (("read", trace.files_read), ("changed", trace.files_changed)):
        if files:
            lines.append(f"Files {label}: {', '.join(sorted(files))}")
    return "\n".join(lines)


def _aside(text: str) -> UserMessage:
    return UserMessage((Text(f"[{text}]"),))


def portable(message: Message) -> Message:
    """``message`` without thinking and provider fields; the same object if it has none."""
    if isinstance(message, AssistantMessage) and any(
        block.native or isinstance(block, Thinking) for block in message.content
    ):
        kept = (block for block in message.content if not isinstance(block, Thinking))
        return replace(message, content=tuple(replace(block, native=None) for block in kept))
    return message
