"""A2A's methods, behind the SDK's JSON-RPC dispatcher."""

import asyncio
import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import NoReturn

from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers import RequestHandler
from a2a.server.routes import DefaultServerCallContextBuilder, create_jsonrpc_routes
from a2a.types import (
    AgentCard,
    CancelTaskRequest,
    GetExtendedAgentCardRequest,
    GetTaskRequest,
    Message,
    SendMessageRequest,
    SubscribeToTaskRequest,
    Task,
)
from a2a.utils import errors
from a2a.utils.proto_utils import validate_proto_required_fields
from google.protobuf.json_format import MessageToDict, ParseDict
from starlette.requests import Request

from hub.channel import Sender
from hub.handle import HubHandle
from hub.programs.asgi import App
from hub.programs.turns import ProgramTurn, TooManyOpen
from hub.programs.unnamed import unnamed_conversation
from hub.services.a2a import NAME, ROUTE
from hub.services.a2a.card import agent_card
from hub.services.a2a.tasks import as_task, updates
from tau_core.errors import NotFoundError, StorageError, TauError
from tau_core.secrets import scrub


def build(hub: HubHandle) -> App:
    [route] = create_jsonrpc_routes(_Methods(hub), ROUTE, context_builder=_WithProgram())
    return route


class _WithProgram(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state["program"] = request.state.program
        return context


class _Methods(RequestHandler):
    def __init__(self, hub: HubHandle) -> None:
        self._hub = hub
        self._turns = hub.program_turns

    async def on_message_send(self, params: SendMessageRequest, context: ServerCallContext) -> Task:
        turn = await self._start(params, context)
        at_once = params.configuration.return_immediately
        return as_task(turn, await (turn.so_far() if at_once else turn.result()))

    async def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        turn = await self._start(params, context)
        result = await turn.so_far()
        yield as_task(turn, result)
        if result.state == "open":
            async for update in updates(turn):
                yield update

    async def on_subscribe_to_task(
        self, params: SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        turn = await self._find(params.id, context)
        if (result := await turn.so_far()).state != "open":
            raise errors.UnsupportedOperationError("The task is over. Use GetTask.")
        yield as_task(turn, result)
        async for update in updates(turn):
            yield update

    async def on_get_task(self, params: GetTaskRequest, context: ServerCallContext) -> Task:
        turn = await self._find(params.id, context)
        return as_task(turn, await turn.so_far())

    async def on_cancel_task(self, params: CancelTaskRequest, context: ServerCallContext) -> Task:
        turn = await self._find(params.id, context)
        if not await turn.cancel():
            raise errors.TaskNotCancelableError("The task is over.")
        return as_task(turn, await turn.so_far())

    async def on_get_extended_agent_card(
        self, params: GetExtendedAgentCardRequest, context: ServerCallContext
    ) -> AgentCard:
        commands = self._hub.commands_for(Sender("", "program"))
        return ParseDict(agent_card(context.state["headers"]["host"], commands), AgentCard())

    async def on_list_tasks(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.UnsupportedOperationError("Tasks are not listed. Keep their ids.")

    async def _refuse_push(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = on_get_task_push_notification_config = _refuse_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _refuse_push

    async def _start(self, params: SendMessageRequest, context: ServerCallContext) -> ProgramTurn:
        # In threads, since both visit every value of a data part.
        await asyncio.to_thread(validate_proto_required_fields, params)
        message, program = params.message, context.state["program"]
        if params.configuration.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError
        if message.task_id:
            await self._find(message.task_id, context)
            raise errors.UnsupportedOperationError("A task takes one message. Use its contextId.")
        text, data = await asyncio.to_thread(_content_of, message)
        with _as_protocol_errors():
            return await self._turns.start(
                NAME,
                program,
                text,
                key=f"{len(message.context_id)}:{message.context_id}:{message.message_id}",
                conversation=message.context_id or unnamed_conversation(),
                context=data,
            )

    async def _find(self, task_id: str, context: ServerCallContext) -> ProgramTurn:
        with _as_protocol_errors():
            return await self._turns.find(NAME, context.state["program"], task_id)


def _content_of(message: Message) -> tuple[str, str]:
    """Its text, and its data as JSON."""
    if any(part.WhichOneof("content") not in ("text", "data") for part in message.parts):
        raise errors.ContentTypeNotSupportedError("Only text and data parts are read.")
    texts = (part.text for part in message.parts if part.HasField("text"))
    data = (MessageToDict(part.data) for part in message.parts if part.HasField("data"))
    return "\n".join(texts), "\n".join(json.dumps(value, ensure_ascii=False) for value in data)


@contextmanager
def _as_protocol_errors() -> Iterator[None]:
    try:
        yield
    except NotFoundError:
        raise errors.TaskNotFoundError from None
    except TooManyOpen as error:
        raise errors.InvalidRequestError(str(error)) from None
    except StorageError as error:
        raise errors.InternalError(scrub(str(error))) from None
    except TauError as error:
        raise errors.InvalidParamsError(scrub(str(error))) from None
