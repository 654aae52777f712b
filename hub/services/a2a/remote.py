"""Ask a remote agent, and wait for its answer."""

import asyncio
import contextlib
import uuid
from collections.abc import Callable, Iterable, Mapping

from a2a.client import Client, ClientConfig, create_client
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    Message,
    Part,
    Role,
    SendMessageRequest,
    StreamResponse,
    Task,
    TaskState,
    TaskStatus,
)
from a2a.utils.constants import INTERRUPTED_TASK_STATES, TERMINAL_TASK_STATES
from google.protobuf.json_format import MessageToJson

from hub.services.a2a import CARD_ROUTE
from hub.services.a2a.settings import Agent
from hub.services.a2a.transport import client_for
from tau_core.codec import well_formed
from tau_core.concurrency import backoff
from tau_core.errors import describe
from tau_core.language import _
from tau_core.tools.tool import ToolError

MAX_ANSWER_CHARS = 50_000
CANCEL_WITHIN_S = 0.5


def question(key: str, text: str, context_id: str, task_id: str) -> Message:
    """The same ``key`` gives the same message id, so that the agent can ignore a repeat."""
    return Message(
        message_id=str(uuid.uuid5(uuid.NAMESPACE_OID, key)),
        role=Role.ROLE_USER,
        parts=[Part(text=well_formed(text))],
        context_id=well_formed(context_id),
        task_id=well_formed(task_id),
    )


async def ask(
    url: str,
    agent: Agent,
    env: Mapping[str, str],
    message: Message,
    progress: Callable[[str], None],
) -> str:
    token = env.get(agent.token_env, "").strip()
    async with await asyncio.to_thread(client_for, url, token, env) as http:
        bindings = ["JSONRPC", "HTTP+JSON"]
        config = ClientConfig(polling=True, httpx_client=http, supported_protocol_bindings=bindings)
        exchange = _Exchange(progress)
        try:
            async with asyncio.timeout(agent.timeout_s):
                client = await create_client(url.removesuffix(CARD_ROUTE), config)
                await exchange.run(client, message)
        except TimeoutError:
            raise ToolError(f"The agent did not finish within {agent.timeout_s:g} s.") from None
        except Exception as error:  # the SDK raises many kinds for what a server may send
            raise ToolError(f"The agent could not be asked. {describe(error)[:500]}") from None
        finally:
            await exchange.cancel_if_working()
    return exchange.report()


class _Exchange:
    """One question, and the task that it became."""

    def __init__(self, progress: Callable[[str], None]) -> None:
        self._progress = progress
        self._client: Client | None = None
        self._task_id = self._context_id = ""
        self._status = TaskStatus()
        self._artifacts: dict[str, list[str]] = {}

    async def run(self, client: Client, message: Message) -> None:
        self._client = client
        async for response in client.send_message(SendMessageRequest(message=message)):
            self._take(response)
            if not self._is_working():
                break
        waits = backoff(0.1, 5)
        while self._task_id and self._is_working():
            await asyncio.sleep(next(waits))
            self._take_task(await client.get_task(GetTaskRequest(id=self._task_id)))

    async def cancel_if_working(self) -> None:
        if self._client and self._task_id and self._is_working():
            with contextlib.suppress(Exception):  # it is a courtesy
                async with asyncio.timeout(CANCEL_WITHIN_S):
                    await self._client.cancel_task(CancelTaskRequest(id=self._task_id))

    def report(self) -> str:
        state = self._status.state
        said = [*map("".join, self._artifacts.values()), _text_of(self._status.message.parts)]
        text = "\n\n".join(filter(None, said)) or "(It said nothing.)"
        if len(text) > MAX_ANSWER_CHARS:
            text = f"{text[:MAX_ANSWER_CHARS]}\n[Cut after {MAX_ANSWER_CHARS:,} characters.]"
        ids = f"context_id: {self._context_id[:200]}\n" if self._context_id else ""
        if state == TaskState.TASK_STATE_INPUT_REQUIRED:
            return f"{ids}task_id: {self._task_id[:200]}\nThe agent needs more input:\n{text}"
        if state != TaskState.TASK_STATE_COMPLETED:
            ending = TaskState.Name(state).removeprefix("TASK_STATE_").lower()
            raise ToolError(f"The agent's task ended as {ending}:\n{text}")
        return ids + text

    def _is_working(self) -> bool:
        return self._status.state not in TERMINAL_TASK_STATES | INTERRUPTED_TASK_STATES

    def _take(self, response: StreamResponse) -> None:
        match response.WhichOneof("payload"):
            case "task":
                self._take_task(response.task)
            case "message":
                self._context_id = response.message.context_id or self._context_id
                done = TaskState.TASK_STATE_COMPLETED
                self._status = TaskStatus(state=done, message=response.message)
            case "status_update":
                update = response.status_update
                self._task_id, self._context_id = update.task_id, update.context_id
                self._status = update.status
            case "artifact_update":
                artifact = response.artifact_update.artifact
                pieces = self._artifacts.setdefault(artifact.artifact_id, [])
                if not response.artifact_update.append:
                    pieces.clear()
                pieces.append(_text_of(artifact.parts))

    def _take_task(self, task: Task) -> None:
        if not self._task_id:
            self._progress(_("The agent has taken the task."))
        self._task_id, self._context_id, self._status = task.id, task.context_id, task.status
        self._artifacts = {a.artifact_id: [_text_of(a.parts)] for a in task.artifacts}


def _text_of(parts: Iterable[Part]) -> str:
    return "".join(map(_format, parts))


def _format(part: Part) -> str:
    if part.HasField("text"):
        return str(part.text)
    if part.HasField("data"):
        return f"\n{MessageToJson(part.data, indent=None, ensure_ascii=False)}\n"
    return f"\n[A file that was not fetched: {part.url or part.filename or part.media_type}]\n"
