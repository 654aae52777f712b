"""Pi files, real and made up, and what a model would be sent of them."""

import io
import json
import tempfile
from dataclasses import replace
from pathlib import Path

from hub.archive.importing import read_import
from hub.archive.jsonl import to_jsonl
from hub.archive.page import to_html
from hub.archive.reading import Tree
from tau_core.home import Home
from tau_core.messages import ToolResult
from tau_core.sessions.memory import MemoryStore
from tau_core.sessions.tree import Session

FIXTURES = Path(__file__).with_name("fixtures")
PI = str(FIXTURES / "pi-v3.jsonl")
REAL = Path(PI).read_bytes()
HEADER = {"type": "session", "version": 3, "id": "made-up", "cwd": "/tmp/project"}


def message(role, content, **fields):
    return {"type": "message", "message": {"role": role, "content": content, **fields}}


def user(text):
    return message("user", text)


def reply(text, *call_ids, name="read", **fields):
    calls = [{"type": "toolCall", "id": each, "name": name, "arguments": {}} for each in call_ids]
    return message("assistant", [{"type": "text", "text": text}, *calls], **fields)


def result(call_id, text="ok"):
    return message("toolResult", text, toolCallId=call_id, toolName="read")


def pi_file(*records):
    """The ids are "0", "1" and so on, and each record follows the last unless it says otherwise."""
    links = ({"id": str(n), "parentId": str(n - 1) if n else None} for n in range(len(records)))
    lines = [HEADER, *(link | record for link, record in zip(links, records, strict=True))]
    return "".join(f"{json.dumps(line)}\n" for line in lines).encode()


def imported(content, trusted=False):
    with (
        tempfile.TemporaryDirectory() as folder,
        read_import(io.BytesIO(content), Home(Path(folder)), trusted) as new,
    ):
        return replace(new, records=list(new.records))


def file_of(records):
    return io.BytesIO("".join(f"{record}\n" for record in records).encode())


def exported(records):
    return b"".join(to_jsonl("main", file_of(records), len(records)))


def page_of(records, title):
    return "\n".join(to_html("main", title, Tree(file_of(records))))


async def context_of(records):
    store = MemoryStore()
    await store.append("main", records)
    return (await Session.open(store, "main")).context


async def said(content):
    return [each.text for each in (await context_of(imported(content).records)).messages]


def assert_acceptable(messages):
    assert not messages or messages[0].type == "user"
    awaited = []
    for each in messages:
        if isinstance(each, ToolResult):
            assert awaited.pop(0) == (each.call_id, each.name)
        else:
            assert not awaited
            awaited = [(call.id, call.name) for call in getattr(each, "tool_calls", [])]
    assert not awaited


def files_holding(home, text):
    return [p.name for p in home.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]
