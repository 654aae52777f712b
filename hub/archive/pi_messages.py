"""Pi's messages as tau's, in a form that every provider accepts."""

import json
import re
import zlib
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from tau_core.messages import (
    AssistantMessage,
    Block,
    Content,
    Image,
    Json,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    Usage,
    UserMessage,
)
from tau_core.models.history import is_silent
from tau_core.sessions.entries import Body, Foreign, Note

LEFT_OUT = "(left out)"
MAX_TOKENS = 10**9

_CALL_ID = re.compile(r"[\w-]{1,40}", re.ASCII)
_IMAGE_TYPE = re.compile(r"image/(gif|jpeg|png|webp)")
_BASE64 = re.compile(r"[A-Za-z0-9+/]+={0,2}")

Report = Callable[[str], object]  # is told of each repair


def body_of(message: Json, report: Report) -> Body | None:
    """None if the message is not understood."""
    match message:
        case {"role": "user", "content": str() | list() as content}:
            return UserMessage(_content(content, report))
        case {"role": "assistant", "content": str() | list() as content}:
            reply = _reply(message, _blocks(content, report))
            if not is_silent(reply):
                return reply
            report("Empty replies, hidden from the model")
            return Foreign(message)
        case {"role": "toolResult", "toolCallId": str(call), "content": str() | list() as content}:
            name, is_error = _tool_name(message.get("toolName")), message.get("isError") is True
            return ToolResult(_call_id(call), name, _content(content, report), is_error)
        case {"role": "custom" | "hookMessage", "content": str() | list() as content}:
            return _aside(_content(content, report))
        case {"role": "system"} | {"role": "bashExecution", "excludeFromContext": True}:
            return Foreign(message)
        case {"role": "bashExecution", "command": str(command)}:
            return Note(_format_command(command, message))
    return None


def edited(body: UserMessage | AssistantMessage | ToolResult | Note, edit: Json) -> Body | None:
    """``body`` after a ``context_edit``; None if that is not understood."""
    match body, edit:
        case ToolResult(), {"replacement": None}:  # its call still needs a result
            return replace(body, content=(Text(LEFT_OUT),))
        case _, {"replacement": None}:
            return Foreign(asdict(body))
        case _, {"replacement": {"content": str() | list() as content}}:
            if isinstance(body, Note):
                return _aside(_content(content))
            if isinstance(body, AssistantMessage):
                reply = replace(body, content=_blocks(content))
                return Foreign(asdict(body)) if is_silent(reply) else reply
            return replace(body, content=_content(content))
    return None


def _aside(content: tuple[Content, ...]) -> Note | UserMessage:
    """A note holds only text."""
    message = UserMessage(content)
    return message if any(isinstance(block, Image) for block in content) else Note(message.text)


def _reply(message: Json, blocks: tuple[Block, ...]) -> AssistantMessage:
    usage = message["usage"] if isinstance(message.get("usage"), dict) else {}
    counts = (usage.get(key) for key in ("input", "output", "cacheRead", "cacheWrite"))
    return AssistantMessage(
        blocks,
        "length" if message.get("stopReason") == "length" else "end",
        Usage(*(n if type(n) is int and 0 <= n < MAX_TOKENS else 0 for n in counts)),
        f"{message.get('provider', 'pi')}/{message.get('model', '')}",
    )


def _format_command(command: str, message: Json) -> str:
    lines = [f"The user ran a shell command: {command}", str(message.get("output") or "No output.")]
    if message.get("cancelled"):
        lines.append("It was cancelled.")
    elif status := message.get("exitCode"):
        lines.append(f"Its exit status was {status}.")
    if message.get("truncated"):
        lines.append("The output was cut short.")
    return "\n".join(line.rstrip() for line in lines)


def _content(content: str | list[object], report: Report = lambda _: None) -> tuple[Content, ...]:
    if isinstance(content, str):
        return (Text(content),)
    return tuple(_part(block, report) for block in content)


def _part(block: object, report: Report) -> Content:
    match block:
        case {"type": "text", "text": str(text)}:
            return Text(text)
        case {"type": "image", "mimeType": str(kind), "data": str(data)}:
            if _IMAGE_TYPE.fullmatch(kind) and _BASE64.fullmatch(data) and not len(data) % 4:
                return Image(kind, data)
            report("Images that no model takes, left out")
            return Text(f"[An image of the type {kind[:64]} is left out.]")
    return _as_text(block, report)


def _blocks(content: str | list[object], report: Report = lambda _: None) -> tuple[Block, ...]:
    if isinstance(content, str):
        return (Text(content),)
    return tuple(_block(block, report) for block in content)


def _block(block: object, report: Report) -> Block:
    """Further fields, such as signatures, are kept. The next turn's prefix sends none of them."""
    match block:
        case {"type": "text", "text": str(text), **rest}:
            return Text(text, _native(rest))
        case {"type": "thinking", "thinking": str(text), **rest}:
            return Thinking(text, _native(rest))
        case {"type": "toolCall", "id": str(call), "name": str(name), **rest}:
            if (_call_id(call), _tool_name(name)) != (call, name):
                report("Tool ids or names that some providers refuse, respelled")
            arguments = rest.pop("arguments", None) or {}
            arguments = arguments if isinstance(arguments, dict | str) else json.dumps(arguments)
            return ToolCall(_call_id(call), _tool_name(name), arguments, _native(rest))
    return _as_text(block, report)


def _native(fields: dict[Any, Any]) -> Json | None:
    return fields or None


def _as_text(block: object, report: Report) -> Text:
    report("Blocks of an unknown type, kept as text")
    return Text(json.dumps(block, ensure_ascii=False))


def _call_id(given: str) -> str:
    return given if _CALL_ID.fullmatch(given) else f"call_{zlib.crc32(given.encode()):08x}"


def _tool_name(given: object) -> str:
    name = re.sub(r"[^\w-]", "_", str(given), flags=re.ASCII)
    return (name if name[:1].isalpha() or name[:1] == "_" else f"_{name}")[:64]
