"""Turn a conversation's events into what its window shows."""

import json

from channels.terminal import DELEGATE, NAME
from channels.terminal.typeset import Block
from hub import events
from hub.channel import JOBS, Address, Json
from hub.events.progress import Progress
from tau_core.events import ToolEnd, ToolStart
from tau_core.language import _

RECALLED_CHARS = 2000  # of each earlier message


class ChatView:
    """``blocks`` are final. The ``progress`` is not, since a retry may void it."""

    def __init__(self, window: str) -> None:
        self.blocks: list[Block] = []
        self.progress = Progress()
        self._window = window
        self._is_connected = True
        self._last_notice = ""

    @property
    def activity(self) -> str:
        progress = self.progress
        match progress.phase:
            case "thinking" if progress.thought:
                latest = progress.thought.rstrip(". \n").replace("\n", ". ").rpartition(". ")[2]
                return _("Thinking: {latest}", latest=latest)
            case "thinking":
                return _("Thinking")
            case "writing":
                return _("Writing")
            case "retrying":
                return _("Trying again: {reason}", reason=progress.reason)
            case "summarising":
                return _("Summarising older messages")
            case "waiting":
                return _("Waiting; the message is kept")
            case "using_tools" if progress.calls:
                call = max(reversed(progress.calls.values()), key=lambda call: bool(call.text))
                if call.text and call.tool != DELEGATE:
                    return f"{call.tool}: {call.text}"
                return _("Running {tool}", tool=call.tool)
        return "" if self._is_connected else _("Reconnecting")

    @property
    def subtasks(self) -> list[str]:
        return [line for call in self.progress.calls for line in self._board(call)]

    def add(self, block: Block) -> None:
        self.blocks.append(block)

    def recall(self, entries: list[Json]) -> None:
        """Show stored entries, from the first that the user wrote."""
        roles = [entry["role"] for entry in entries]
        for entry in entries[roles.index("user") if "user" in roles else 0 :]:
            text = abridged(entry["text"])
            match entry["role"]:
                case "user" | "note" if entry.get("extension"):
                    self.add(_relayed(entry["text"], entry["extension"]))
                case "user":
                    self.add(Block("user", text))
                case "note":
                    self.add(Block("aside", text))
                case "tool":
                    self.add(_result(entry["text"], entry["is_error"]))
                case "assistant":
                    if text.strip():
                        self.add(Block("reply", text))
                    for call in entry.get("tool_calls", ()):
                        self.add(_call(call["tool"], call["arguments"]))

    def resume(self, entries: list[Json]) -> None:
        """Show where the conversation has moved to."""
        if entries:
            self.add(Block("aside", _("The conversation now ends with:")))
            self.recall(entries)

    def follow(self, event: events.Event) -> None:
        body = event.body
        board = self._board(body.id) if isinstance(body, ToolEnd) else []
        draft = self.progress.follow(event)
        match body:
            case events.MessageAccepted() if body.extension:
                self.add(_relayed(body.text, body.extension))
            case events.MessageAccepted() if event.window != self._window:
                self.add(Block("user", abridged(body.text), _origin(event.address)))
            case ToolStart():
                self.add(_call(body.tool, body.arguments))
            case ToolEnd(is_error=False) if board:
                self.blocks += [Block("result", line) for line in board]
            case ToolEnd():
                self.add(_result(body.text, body.is_error))
            case events.Replied(quiet=True):
                self.add(Block("aside", body.text))
            case events.Replied(data={"kind": "diff"}):
                self.add(Block("diff", body.text))
            case events.Replied():
                self._reply(body)
            case events.Waiting() | events.Done(state="failed" | "set_aside"):
                self._explain(body.reason)
            case events.Done(state="stopped") if draft.strip():
                self.add(Block("reply", draft + " …"))
            case events.Problem():
                self.add(Block("error", body.text))
            case events.Connected() | events.Disconnected():
                self._is_connected = isinstance(body, events.Connected)

    def _board(self, call_id: str) -> list[str]:
        call = self.progress.calls.get(call_id)
        return call.text.splitlines() if call and call.tool == DELEGATE else []

    def _reply(self, reply: events.Replied) -> None:
        if not reply.markdown:
            self._last_notice = reply.text
        if reply.text.strip():
            self.add(Block("reply" if reply.markdown else "notice", reply.text))
        if reply.file:
            self.add(Block("aside", _("File: {file}", file=reply.file)))

    def _explain(self, reason: str) -> None:
        """Give the reason, unless the hub's own notice just has."""
        if reason not in self._last_notice:
            self._last_notice = reason
            self.add(Block("error", reason))


def _origin(address: Address | None) -> str:
    if address and address.channel == NAME:
        return _("from another terminal")
    return _("from {channel}", channel=address.channel) if address else _("from elsewhere")


def _relayed(text: str, extension: str) -> Block:
    origin = _("from the extension {name}", name=extension)
    if extension == JOBS:
        origin = _("from a background job")
    return Block("relayed", abridged(text), origin)


def abridged(text: str, chars: int = RECALLED_CHARS) -> str:
    """Both ends are kept, since a question follows the material that it is about."""
    rest, half = len(text) - chars, chars // 2
    if rest < half:
        return text
    return f"{text[:half]}\n… {rest:,} more characters …\n{text[-half:]}"


def _call(tool: str, arguments: object) -> Block:
    if not isinstance(arguments, dict):
        return Block("tool", f"{tool} {arguments}")
    pairs = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
    return Block("tool", " ".join([tool, *pairs]))


def _result(text: str, is_error: bool) -> Block:
    return Block("fault" if is_error else "result", text.strip() or _("done"))
