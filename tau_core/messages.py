"""What people, models and tools say to each other, in no provider's format."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Discriminator

from tau_core.trace import Trace

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    native: Json | None = None  # provider fields such as signatures, kept untouched
    type: Literal["text"] = "text"


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    data: str = field(repr=False)  # base64
    type: Literal["image"] = "image"


@dataclass(frozen=True, slots=True)
class Thinking:
    text: str
    native: Json | None = None
    type: Literal["thinking"] = "thinking"


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: Json | str  # the raw text if the model did not write a JSON object
    native: Json | None = None
    type: Literal["tool_call"] = "tool_call"


Content = Annotated[Text | Image, Discriminator("type")]
Block = Annotated[Text | Thinking | ToolCall, Discriminator("type")]


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts that do not overlap: the whole prompt is input + cache_read + cache_write."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


@dataclass(frozen=True, slots=True)
class UserMessage:
    content: tuple[Content, ...]
    now: str = ""  # the ``## Now`` block; a request has it at the head of ``content``
    inbox: str = ""  # the id under which the message was accepted
    trace: Trace | None = None
    original: str = ""  # if it is sent again: the id under which it was first accepted
    is_partial: bool = False  # its turn ended before it was read in full
    is_automatic: bool = False  # no person wrote it
    type: Literal["user"] = "user"

    @property
    def text(self) -> str:
        return text_of(self.content)


@dataclass(frozen=True, slots=True)
class AssistantMessage:
    content: tuple[Block, ...]
    stop_reason: Literal["end", "length", "refusal", "cap"] = "end"  # "cap" is tau's own
    usage: Usage = Usage()
    model: str = ""  # "provider/model_id", to which the ``native`` fields belong
    usd: float | None = None  # what the call cost, if there was a meter
    type: Literal["assistant"] = "assistant"

    @property
    def text(self) -> str:
        return text_of(self.content)

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [block for block in self.content if isinstance(block, ToolCall)]


@dataclass(frozen=True, slots=True)
class ToolResult:
    call_id: str
    name: str
    content: tuple[Content, ...]
    is_error: bool = False
    trace: Trace | None = None
    type: Literal["tool_result"] = "tool_result"

    @classmethod
    def error(cls, call: ToolCall, text: str) -> "ToolResult":
        return cls(call.id, call.name, (Text(text),), is_error=True)

    @property
    def text(self) -> str:
        return text_of(self.content)


Message = UserMessage | AssistantMessage | ToolResult


def text_of(blocks: Iterable[object]) -> str:
    return "\n\n".join(block.text for block in blocks if isinstance(block, Text) and block.text)
