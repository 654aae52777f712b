"""The records of a Pi session, versions 1 to 3, as a tree of entries."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from itertools import chain

from hub.archive import pi_messages
from hub.archive.draft import Draft, is_possible_time
from hub.archive.lines import Line
from tau_core.messages import AssistantMessage, Json, ToolResult, UserMessage
from tau_core.sessions.entries import Body, Branch, Compaction, Entry, Foreign, Label, Note, new_id
from tau_core.trace import Trace

VERSIONS = (1, 2, 3)

_PLAIN_ID = re.compile(r"[0-9a-f]{8,32}")
_MEANINGLESS_HERE = ("model_change", "thinking_level_change", "usage", "custom", "context_edit")
# The fields that an entry takes over, and bookkeeping. Any other is kept in an entry of its own.
_USUAL_FIELDS = {
    *("type", "id", "parentId", "timestamp", "message", "role", "content", "name", "label"),
    *("api", "provider", "model", "usage", "stopReason", "rawStopReason", "responseId"),
    *("toolCallId", "toolName", "isError", "durationMs", "targetId", "fromId", "fromHook"),
    *("command", "output", "exitCode", "cancelled", "truncated", "excludeFromContext"),
    *("summary", "firstKeptEntryId", "firstKeptEntryIndex", "tokensBefore", "thinkingLevel"),
}


def read_pi(header: Line, lines: Iterable[Line], draft: Draft) -> None:
    reader = _Reader(header, draft)
    for line in lines:
        reader.take(line)
    reader.apply_edits()
    reader.add_closing_note()


class _Reader:
    def __init__(self, header: Line, draft: Draft) -> None:
        self.draft = draft
        self._header = header
        self._is_chained = header.record.get("version", 1) == 1
        self._edits: list[tuple[str, Json]] = []
        self._count = 0  # of the records so far, as version 1 counts them
        root, self._at = new_id(), _time_of(header.record) or 0.0
        self._root = self._latest = root
        self.draft.add(header.number, Entry(root, None, self._at, root, Foreign(header.record)))

    def take(self, line: Line) -> None:
        record, findings = line.record, self.draft.findings
        self._count += 1
        if record.get("type") == "session" or not isinstance(record.get("type"), str):
            return findings.damaged(line.number, "is not an entry of this session")
        if self._is_chained:
            name, parent = _id_of(self._count), self._latest
        elif isinstance(record.get("id"), str) and "parentId" in record:
            name = _id_of(record["id"])
            parent = self._root if record["parentId"] is None else _id_of(record["parentId"])
        else:
            return findings.damaged(line.number, "lacks its id or its parentId")
        if self.draft.refuses(line.number, name):
            return None
        self._at = _time_of(record) or self._at
        body = self._body_of(line)
        above = self.draft.nodes.get(parent) or self.draft.nodes[self._latest]
        turn = name if isinstance(body, UserMessage) else above.turn
        if not isinstance(body, Foreign) and (rest := _unusual_fields(record)):
            aside = Foreign({"type": "fields", "of": name, "fields": rest})
            self.draft.add(line.number, Entry(new := new_id(), parent, self._at, turn, aside))
            parent = new
        self.draft.add(line.number, Entry(name, parent, self._at, turn, body))
        self._latest = name
        if record["type"] == "context_edit":
            self._edits.append((name, record))
        return None

    def apply_edits(self) -> None:
        """An entry reads the same on every branch here, so the current branch has its way."""
        draft = self.draft
        current = {node.id for node in draft.nodes[self._latest].way_up()}
        originals: dict[str, Body] = {}
        for name, edit in self._edits:
            target = draft.nodes.get(_id_of(edit.get("targetId")))
            if not target or (target.id in current and name not in current):
                continue
            before = originals.setdefault(target.id, draft.entry(target).body)
            if isinstance(before, UserMessage | AssistantMessage | ToolResult | Note) and (
                after := pi_messages.edited(before, edit)
            ):
                draft.change(target, after)
                draft.change(draft.nodes[name], Foreign(edit | {"original": asdict(before)}))
                draft.findings.repaired(draft.nodes[name].line, "Context edits, applied")

    def add_closing_note(self) -> None:
        folder = self._header.record.get("cwd")
        text = "The conversation so far was held in Pi"
        text += f", in {folder[:500]}" if isinstance(folder, str) else ""
        text += ". The tools and files here may differ."
        name, line = new_id(), self.draft.nodes[self._latest].line
        self.draft.add(line, Entry(name, self._latest, self._at, name, Note(text)))

    def _body_of(self, line: Line) -> Body:
        record, note = line.record, partial(self.draft.findings.repaired, line.number)
        match record:
            case {"type": "message", "message": dict(message)}:
                if body := pi_messages.body_of(message, note):
                    return body
            case {"type": "custom_message"}:
                if body := pi_messages.body_of(record | {"role": "custom"}, note):
                    return body
            case {"type": "compaction", "summary": str(summary)}:
                key = "firstKeptEntryIndex" if self._is_chained else "firstKeptEntryId"
                kept = _id_of(record.get(key))
                if kept not in self.draft.nodes and record.get(key) != record.get("id", ""):
                    note("Summaries whose first kept entry is missing, made to stand for all")
                return Compaction(summary, kept, Trace())
            case {"type": "branch_summary", "summary": str(summary)}:
                left = _id_of(record.get("fromId"))
                return Branch(left if left in self.draft.nodes else None, summary)
            case {"type": "label", "targetId": str(target)}:
                return Label(_id_of(target), str(record.get("label") or ""))
            case {"type": "session_info"}:
                return Label(None, str(record.get("name") or ""))
            case {"type": kind} if kind in _MEANINGLESS_HERE:
                return Foreign(record)
        note("Records of an unknown type or shape, kept but hidden from the model")
        return Foreign(record)


def _id_of(given: object) -> str:
    """Pi's own id if it looks like one of ours, so that it can be typed after /tree."""
    if isinstance(given, str) and _PLAIN_ID.fullmatch(given):
        return given
    return hashlib.sha256(ascii(given).encode()).hexdigest()[:12]


def _time_of(record: Json) -> float | None:
    try:
        moment = datetime.fromisoformat(record["timestamp"])
    except (KeyError, TypeError, ValueError):
        return None
    at = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return at if is_possible_time(at) else None


def _unusual_fields(record: Json) -> Json:
    message = record.get("message")
    fields = chain(record.items(), message.items() if isinstance(message, dict) else ())
    return {key: value for key, value in fields if key not in _USUAL_FIELDS}
