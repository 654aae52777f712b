"""Turn a conversation's events into what its window shows."""

import json

from channels.terminal.typeset import Block
from hub.client.link import CHANNEL, DELEGATE, Event
from tau_core.language import _

RECALLED_CHARS = 2000  # of each earlier message
THOUGHT_CHARS = 400


class Transcript:
    """``blocks`` are final. The ``draft`` is not, since a retry may void it."""

    def __init__(self, window: str) -> None:
        self.blocks: list[Block] = []
        self.activity = ""
        self._window = window
        self._pieces: list[str] = []
        self._turn = ""
        self._thought = ""
        self._last_notice = ""
        self._boards: dict[str, str] = {}  # by call

    @property
    def draft(self) -> str:
        self._pieces[:] = ["".join(self._pieces)]
        return self._pieces[0]

    @property
    def subtasks(self) -> list[str]:
        return [line for board in self._boards.values() for line in board.splitlines()]

    def add(self, block: Block) -> None:
        self.blocks.append(block)

    def recall(self, entries: list[Event]) -> None:
        """Show stored entries, from the first that the user wrote."""
        roles = [entry["role"] for entry in entries]
        for entry in entries[roles.index("user") if "user" in roles else 0 :]:
            text = abridged(entry["text"])
            match entry["role"]:
                case "user" | "note" if entry.get("extension"):
                    self.add(_relayed(entry))
                case "user":
                    self.add(Block("user", text))
                case "note":
                    self.add(Block("aside", text))
                case "tool":
                    self.add(_result(entry))
                case "assistant":
                    if text.strip():
                        self.add(Block("reply", text))
                    for call in entry.get("tool_calls", ()):
                        self.add(_call(call["tool"], call["arguments"]))

    def resume(self, entries: list[Event]) -> None:
        """Show where the conversation has moved to."""
        if entries:
            self.add(Block("aside", _("The conversation now ends with:")))
            self.recall(entries)

    def follow(self, event: Event) -> None:
        match event["type"]:
            case "message" if event.get("extension"):
                self.add(_relayed(event))
            case "message" if event.get("window") != self._window:
                self.add(Block("user", abridged(event["text"]), _origin(event)))
            case "turn_start" | "model_start":
                self._pieces, self._thought = [], ""
                self._report(event, _("Thinking"))
            case "thinking":
                self._thought = (self._thought + event["text"])[-THOUGHT_CHARS:]
                latest = self._thought.rstrip(". \n").replace("\n", ". ").rpartition(". ")[2]
                self._report(event, _("Thinking: {latest}", latest=latest))
            case "text":
                self._pieces.append(event["text"])
                self._report(event, _("Writing"))
            case "model_retry":
                self._pieces.clear()
                self._report(event, _("Trying again: {reason}", reason=event["reason"]))
            case "tool_start":
                self.add(_call(event["tool"], event["arguments"]))
                self._report(event, _("Running {tool}", tool=event["tool"]))
            case "tool_progress" if event["tool"] == DELEGATE:
                self._boards[event["id"]] = event["text"]
                self._report(event, _("Running {tool}", tool=DELEGATE))
            case "tool_progress":
                self._report(event, f"{event['tool']}: {event['text']}")
            case "tool_end":
                board = self._boards.pop(event["id"], "")
                outcomes = [Block("result", line) for line in board.splitlines()]
                self.blocks += outcomes if outcomes and not event["is_error"] else [_result(event)]
            case "compaction":
                self._report(event, _("Summarising older messages"))
            case "reply" if event.get("quiet"):
                self.add(Block("aside", event["text"]))
            case "reply":
                self._reply(event)
            case "waiting":
                self._pieces.clear()
                self._explain(event["reason"])
                self._report(event, _("Waiting; the message is kept"))
            case "done":
                self._finish(event)
            case "problem":
                self.add(Block("error", event["text"]))
            case "disconnected":
                self._pieces, self.activity = [], _("Reconnecting")
                self._boards.clear()
            case "connected":
                self.activity = ""

    def _report(self, event: Event, activity: str) -> None:
        self._turn, self.activity = event["turn"], activity

    def _reply(self, event: Event) -> None:
        if event["markdown"]:
            self._pieces.clear()
        else:
            self._last_notice = event["text"]
        if event["text"].strip():
            self.add(Block("reply" if event["markdown"] else "notice", event["text"]))
        if event.get("file"):
            self.add(Block("aside", _("File: {file}", file=event["file"])))

    def _finish(self, event: Event) -> None:
        if event["turn"] == self._turn:
            if event["state"] == "stopped" and self.draft.strip():
                self.add(Block("reply", self.draft + " …"))
            self._pieces, self.activity = [], ""
            self._boards.clear()
        if event["state"] in ("failed", "set_aside"):
            self._explain(event["reason"])

    def _explain(self, reason: str) -> None:
        """Give the reason, unless the hub's own notice just has."""
        if reason not in self._last_notice:
            self._last_notice = reason
            self.add(Block("error", reason))


def _origin(event: Event) -> str:
    channel = event.get("channel", "")
    if channel == CHANNEL:
        return _("from another terminal")
    return _("from {channel}", channel=channel) if channel else _("from elsewhere")


def _relayed(message: Event) -> Block:
    origin = _("from the extension {name}", name=message["extension"])
    return Block("relayed", abridged(message["text"]), origin)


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


def _result(result: Event) -> Block:
    return Block("fault" if result["is_error"] else "result", result["text"].strip() or _("done"))
