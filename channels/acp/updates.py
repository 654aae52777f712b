"""What the editor is shown, of a running turn and of a stored session."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from acp import schema
from acp.schema import TextContentBlock

from channels.acp.content import fenced
from hub.channel import Json
from hub.events import ApprovalAsked
from hub.wording.plain import plain
from tau_core.language import _
from tau_core.text import clip

TITLE_CHARS = 80

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
)

_KINDS: dict[str, schema.ToolKind] = {
    "bash": "execute",
    "edit": "edit",
    "find": "search",
    "grep": "search",
    "ls": "read",
    "read": "read",
    "web_fetch": "fetch",
    "web_search": "search",
    "write": "edit",
}


def words(text: str) -> Update:
    return schema.AgentMessageChunk(content=TextContentBlock(text=text))


def thought(text: str) -> Update:
    return schema.AgentThoughtChunk(content=TextContentBlock(text=text))


def notice(text: str) -> Update:
    """The hub's own words, which are not Markdown."""
    return words(f"\n\n{fenced(text)}\n\n")


def file(path: str, name: str) -> Update:
    link = schema.ResourceContentBlock(name=name, uri=Path(path).as_uri())
    return schema.AgentMessageChunk(content=link)


def call_start(call: str, tool: str, arguments: object) -> Update:
    return schema.ToolCallStart(
        tool_call_id=call,
        title=_title(tool, arguments),
        kind=_KINDS.get(tool, "other"),
        status="pending",
        raw_input=arguments,
    )


def call_news(call: str, status: schema.ToolCallStatus, text: str) -> Update:
    return schema.ToolCallProgress(tool_call_id=call, status=status, content=[_literally(text)])


def call_to_approve(call: str, approval: ApprovalAsked) -> schema.ToolCallUpdate:
    """With the arguments that will run, which a hook may have changed since the call began."""
    return schema.ToolCallUpdate(
        tool_call_id=call,
        title=_title(approval.tool, approval.arguments),
        raw_input=approval.arguments,
        content=[_literally(approval.text)],
    )


def replay(items: Iterable[Json]) -> Iterator[Update]:
    """``items`` are those of ``GET /timeline``, merged by key."""
    for item in items:
        match item["type"]:
            case "message":
                marks = (f"[{each['kind']}]" for each in item.get("attachments", ()))
                said = TextContentBlock(text=" ".join([*marks, item["text"]]))
                yield schema.UserMessageChunk(content=said)
            case "reply":
                yield words(item["text"])
            case "tool":
                call, is_done = item["key"].removeprefix("tool:"), item.get("is_error") is False
                yield call_start(call, item["tool"], item.get("arguments"))
                if "result" in item:
                    yield call_news(call, "completed" if is_done else "failed", item["result"])
            case "notice" | "reminder":
                yield notice(item["text"])


def _literally(text: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=TextContentBlock(text=fenced(text)))


def _title(tool: str, arguments: object) -> str:
    tool = tool or _("tau has a question")
    values = arguments if isinstance(arguments, dict) else {}
    gist = next((values[k] for k in ("command", "pattern", "path", "url") if k in values), "")
    title = " ".join(plain(f"{tool} {str(gist)[:TITLE_CHARS]}").split())
    return clip(title, TITLE_CHARS)
