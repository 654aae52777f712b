"""Requests and replies in pydantic-ai's terms."""

import asyncio
import base64
import contextlib
from dataclasses import replace
from typing import Any, cast
from urllib.parse import urlsplit

from pydantic_ai import direct, exceptions
from pydantic_ai import messages as theirs
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from tau_core.config.schema import RoleConfig
from tau_core.errors import describe
from tau_core.hosts import without_login
from tau_core.language import _
from tau_core.messages import AssistantMessage, Block, Content, Json
from tau_core.models import transport
from tau_core.models.base import ContextOverflow, ModelError, ModelRequest, OnDelta
from tau_core.models.codec import encode
from tau_core.models.failures import Failures
from tau_core.models.history import (
    EMPTY,
    CallIds,
    arguments_of,
    filled,
    is_silent,
    with_images_after_results,
)
from tau_core.models.listing import hosted_name
from tau_core.models.progress import Kind, Progress, Upstream
from tau_core.models.reply import Draft, Reply, StopReason, usage_of
from tau_core.secrets import scrub

_NATIVE_FIELDS = ("id", "signature", "provider_name", "provider_details")
_STOP_REASONS: dict[str, StopReason] = {"length": "length", "content_filter": "refusal"}


class Wire:
    def __init__(self, model: Model, role: RoleConfig, options: Json, key_env: str) -> None:
        self._model = model
        self._role = role
        limit = {"max_tokens": role.max_output_tokens} if role.max_output_tokens else {}
        self._settings = limit | options
        host = without_login(urlsplit(model.base_url or "").netloc) or model.system
        self._failures = Failures(host, model.model_name, key_env)
        self._connections: contextlib.AsyncExitStack | None = None

    async def complete(self, request: ModelRequest, on_delta: OnDelta) -> AssistantMessage:
        if not self._connections:
            self._connections = contextlib.AsyncExitStack()
            await self._connections.enter_async_context(self._model)
        accepted, progress = False, request.progress or Progress()
        clock = asyncio.get_running_loop().time
        try:
            async with (
                asyncio.timeout(transport.SILENCE_S) as deadline,
                self._ask(request) as stream,
            ):
                accepted = True
                async for event in stream:
                    kind, piece = _piece_in(event)
                    if not piece:
                        continue
                    deadline.reschedule(clock() + transport.SILENCE_S)
                    if kind == "tool_call":
                        progress.add(kind, piece)
                    else:
                        on_delta(kind, piece)
                response = stream.get()
        except TimeoutError:
            raise self._failures.silent(transport.SILENCE_S) from None
        except Exception as error:
            failure = self._explain(error)
            failure.billed = accepted
            raise failure from error
        if response.finish_reason in (None, "error"):
            raise self._failures.spoilt("broke off its answer")
        if isinstance(usd := (response.provider_details or {}).get("cost"), float) and usd > 0:
            progress.usd = usd
        if (hosted := hosted_name(response.model_name or "")) or progress.usd:
            progress.upstream = Upstream(hosted)
        return _WholeReply(replace(request, progress=None), response).message()

    async def close(self) -> None:
        if self._connections:
            await self._connections.aclose()

    def _ask(
        self, request: ModelRequest
    ) -> contextlib.AbstractAsyncContextManager[StreamedResponse]:
        settings = dict(self._settings)
        if request.thinking:
            settings.setdefault(
                "thinking", False if request.thinking == "off" else request.thinking
            )
        if request.max_output_tokens:
            settings["max_tokens"] = request.output_limit(self._role)
        tools = [
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
            )
            for tool in request.tools
        ]
        parameters = ModelRequestParameters(function_tools=tools)
        if request.json_schema and self._model.profile.get("supports_json_schema_output"):
            form = OutputObjectDefinition(request.json_schema, "answer")
            parameters = ModelRequestParameters(output_mode="native", output_object=form)
        return direct.model_request_stream(
            self._model,
            _history(request, self._model),
            model_settings=cast(ModelSettings, settings),
            model_request_parameters=parameters,
            instrument=False,
        )

    def _explain(self, error: Exception) -> ModelError:
        failures = self._failures
        match error:
            case exceptions.ModelContextWindowExceededError():
                return ContextOverflow(str(failures.of_response(400, error.body, {})))
            case exceptions.ModelQuotaExceededError():
                return failures.of_response(402, error.body or error.message, {})
            case exceptions.ModelHTTPError():
                headers = {name.title(): value for name, value in (error.headers or {}).items()}
                return failures.of_response(error.status_code, error.body, headers)
            case exceptions.ModelAuthenticationError():
                return failures.of_response(401, error.message, {})
            case exceptions.ModelRequestRejectedError():
                return failures.of_response(400, error.message, {})
            case exceptions.UnexpectedModelBehavior():
                return failures.spoilt(_("sent an unreadable answer"), error.message)
            case exceptions.ModelAPIError():
                return failures.unavailable(_("is unavailable"), error.message)
        return ModelError(scrub(f"{failures.host} could not be asked: {describe(error)}"))


class _WholeReply(Reply):
    """Reads pydantic-ai's finished response, whose text has been streamed already."""

    def __init__(self, request: ModelRequest, response: theirs.ModelResponse) -> None:
        super().__init__(request, lambda kind, text: None)
        for part in response.parts:
            self.take(vars(part))
        used = response.usage
        self.usage = usage_of(
            used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens
        )
        self.end(_STOP_REASONS.get(response.finish_reason or "", "end"))

    def take(self, event: Json) -> None:
        native = {name: event[name] for name in _NATIVE_FIELDS if event.get(name)} or None
        if (kind := event["part_kind"]) in ("text", "thinking"):
            self.write(self.begin(Draft(kind, native=native)), event["content"])
        elif kind == "tool-call":
            draft = Draft("tool_call", [], native, event["tool_call_id"], event["tool_name"])
            self.write(self.begin(draft), event["args"])


def _piece_in(event: object) -> tuple[Kind, str]:
    match event:
        case (
            theirs.PartStartEvent(part=theirs.TextPart(content=text))
            | theirs.PartDeltaEvent(delta=theirs.TextPartDelta(content_delta=text))
        ) if text:
            return "text", text
        case (
            theirs.PartStartEvent(part=theirs.ThinkingPart(content=text))
            | theirs.PartDeltaEvent(delta=theirs.ThinkingPartDelta(content_delta=str(text)))
        ) if text:
            return "thinking", text
        case (
            theirs.PartStartEvent(part=theirs.ToolCallPart(args=part))
            | theirs.PartDeltaEvent(delta=theirs.ToolCallPartDelta(args_delta=part))
        ) if part:
            return "tool_call", part if isinstance(part, str) else encode(part).decode()
    return "text", ""


def _history(request: ModelRequest, model: Model) -> list[theirs.ModelMessage]:
    ids = CallIds()
    history: list[theirs.ModelMessage] = []
    asked: list[Any] = [theirs.SystemPromptPart(request.system)] if request.system else []
    for message in with_images_after_results(request.messages):
        if message.type == "user":
            asked.append(theirs.UserPromptPart(list(map(_content, filled(message.content)))))
        elif message.type == "tool_result":
            text = message.text or EMPTY
            asked.append(theirs.ToolReturnPart(message.name, text, ids.of_result(message)))
        else:
            parts = [_part(b, ids) for b in message.content if b.type != "text" or b.text.strip()]
            if is_silent(message):
                parts.append(theirs.TextPart(EMPTY))
            said = theirs.ModelResponse(
                parts, model_name=model.model_name, provider_name=model.system
            )
            history += [theirs.ModelRequest(asked), said] if asked else [said]
            asked = []
    return [*history, theirs.ModelRequest(asked)]


def _content(block: Content) -> str | theirs.BinaryContent:
    if block.type == "text":
        return block.text
    return theirs.BinaryContent(base64.b64decode(block.data), media_type=block.media_type)


def _part(block: Block, ids: CallIds) -> theirs.ModelResponsePart:
    native = block.native or {}
    if block.type == "tool_call":
        return theirs.ToolCallPart(block.name, arguments_of(block), ids.of_call(block), **native)
    return (theirs.TextPart if block.type == "text" else theirs.ThinkingPart)(block.text, **native)
