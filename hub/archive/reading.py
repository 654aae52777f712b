"""A stored tree, laid out for a person. It reads plain JSON, since pydantic is slow to load."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from hub.channel import Json

_BOOKKEEPING = ("prefix", "shortcut", "fields")  # among imported records


class Part(NamedTuple):
    kind: Literal["text", "image", "thinking", "call", "data"]
    text: str  # of an image, its base64
    name: str = ""  # of the tool, or the image's media type


class Shown(NamedTuple):
    role: Literal["user", "assistant", "result", "aside", "hidden"]
    heading: str
    parts: Sequence[Part] = ()


@dataclass
class Tree:
    entries: dict[str, Json] = field(default_factory=dict)
    labels: dict[str | None, str] = field(default_factory=dict)  # None is the session
    damaged: list[int] = field(default_factory=list)  # the numbers of those records

    @classmethod
    def of(cls, records: Sequence[str]) -> "Tree":
        tree = cls()
        for number, record in enumerate(records, 1):
            try:
                entry = json.loads(record)
            except ValueError:
                entry = None
            match entry:
                case {
                    "id": str(name),
                    "parent": str() | None,
                    "at": _,
                    "body": {"type": _} as body,
                }:
                    # After damage, go on with what came before it.
                    if entry["parent"] and entry["parent"] not in tree.entries:
                        entry["parent"] = next(reversed(tree.entries), None)
                    tree.entries[name] = entry
                    if body["type"] == "label":
                        tree.labels[body["target"]] = body["text"]
                case _:
                    tree.damaged.append(number)
        return tree

    def branches(self) -> list[list[Json]]:
        """The current path, then what each other branch adds, the latest first."""
        left, found = dict(self.entries), []
        while left:
            branch = [left.popitem()[1]]
            while parent := left.pop(branch[-1]["parent"], None):
                branch.append(parent)
            found.append(branch[::-1])
        return found or [[]]


def shown(entry: Json) -> Shown | None:
    """None for what only serves tau itself."""
    match body := entry["body"]:
        case {"type": "user", "content": content}:
            return Shown("user", "User", list(_parts(content)))
        case {"type": "assistant", "content": content}:
            return Shown("assistant", "Assistant", list(_parts(content)))
        case {"type": "tool_result", "name": name, "content": content}:
            heading = f"{'Error' if body.get('is_error') else 'Result'} of {name}"
            return Shown("result", heading, list(_parts(content)))
        case {"type": "note", "text": text}:
            return Shown("aside", "Note", [Part("text", text)])
        case {"type": "compaction", "summary": text}:
            return Shown("aside", "Summary of what came before", [Part("text", text)])
        case {"type": "branch", "summary": text} if text:
            return Shown("aside", "Summary of a branch that was left", [Part("text", text)])
        case {"type": "elision", "first": first, "last": last}:
            return Shown("aside", f"The model no longer sees {first} to {last}")
        case {"type": "restoration", "elision": elision}:
            return Shown("aside", f"The model sees again what {elision} left out")
        case {"type": "foreign", "data": data} if data.get("type") not in _BOOKKEEPING:
            kind = data.get("role") or data.get("type")
            return Shown("hidden", f"Imported record: {kind}", [Part("data", _spell(data))])
    return None


def spell_moment(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC).astimezone():%Y-%m-%d %H:%M}"


def _parts(content: list[Json]) -> Iterator[Part]:
    for block in content:
        match block:
            case {"type": "text" | "thinking" as kind, "text": text} if text.strip():
                yield Part(kind, text)
            case {"type": "image", "data": data, "media_type": media_type}:
                yield Part("image", data, media_type)
            case {"type": "tool_call", "name": name, "arguments": arguments}:
                yield Part("call", _spell(arguments), name)


def _spell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
