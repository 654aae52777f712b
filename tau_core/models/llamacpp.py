"""The ``llamacpp`` provider: a model on this machine, on a server that tau runs itself."""

import asyncio
import re
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

from tau_core.concurrency import cancel_all
from tau_core.config.schema import RoleConfig
from tau_core.errors import ConfigError
from tau_core.logs import get_logger
from tau_core.messages import AssistantMessage
from tau_core.models.base import ModelError, ModelRequest, ModelUnavailable, OnDelta
from tau_core.models.llama_server import LlamaServer
from tau_core.models.openai_chat import ChatModel

PROGRAM = "llama-server"
PATIENCE_S = 20  # after which a start is worth explaining
KEY_NAME = "LLAMA_API_KEY"

_REPOSITORY = re.compile(r"\w[\w.-]*/[\w.-]+(:[\w.-]+)?")
_OWN_OPTIONS = ("program", "arguments")

log = get_logger(__name__)


class LlamaCppModel:
    """The server starts with the first call, and again with the first after it has died."""

    required_env = ()
    default_model = "unsloth/Qwen3.5-4B-GGUF:Q4_K_M"
    default_context_window = 32_768
    runs_locally = True

    def __init__(self, role: RoleConfig, env: Mapping[str, str]) -> None:
        self._command = _command(role)
        sent = {name: value for name, value in role.options.items() if name not in _OWN_OPTIONS}
        changes = {"model_id": role.model_id or self.default_model, "api_key_env": KEY_NAME}
        self._role = role.model_copy(update=changes | {"options": sent})
        self._env = env
        self._key = secrets.token_urlsafe()
        self._running: tuple[LlamaServer, ChatModel] | None = None

    @classmethod
    def check_setup(cls, role: RoleConfig, env: Mapping[str, str]) -> None:
        _command(role)

    async def complete(self, request: ModelRequest, on_delta: OnDelta) -> AssistantMessage:
        server, chat = await self._start()
        await asyncio.wait(
            [server.ready, server.life], timeout=PATIENCE_S, return_when=asyncio.FIRST_COMPLETED
        )
        if server.ready.done():
            return await chat.complete(request, on_delta)
        if server.life.done():
            await self.close()
            server.life.result()
            raise ModelError(
                f"{PROGRAM} could not load {self._role.model_id} ({server.last_words}). "
                "Check model_id and options in tau.toml."
            )
        waiting = f"{PROGRAM} is still loading {self._role.model_id}."
        if "--hf-repo" in self._command:
            waiting += " The first time, it downloads the model, which can take many minutes."
        raise ModelUnavailable(waiting, retry_after_s=PATIENCE_S)

    async def close(self) -> None:
        if running := self._running:
            self._running = None
            await cancel_all([running[0].life])
            await running[1].close()

    async def _start(self) -> tuple[LlamaServer, ChatModel]:
        # One that never got ready stays until a call has told why.
        if self._running and self._running[0].life.done() and self._running[0].ready.done():
            log.warning(f"{PROGRAM} has ended", last_words=self._running[0].last_words)
            await self.close()
        if not self._running:
            log.info(f"Starting {PROGRAM}", model=self._role.model_id)
            server = LlamaServer(self._command, self._key, self._env)
            role = self._role.model_copy(update={"base_url": f"{server.url}/v1"})
            self._running = server, ChatModel(role, {KEY_NAME: self._key})
        return self._running


def _command(role: RoleConfig) -> list[str]:
    if role.base_url:
        raise ConfigError(
            "'llamacpp' starts a server of its own, so it takes no base_url. For one that you "
            'run yourself, set provider = "openai".'
        )
    name, arguments = role.options.get("program", PROGRAM), role.options.get("arguments", [])
    if not isinstance(arguments, list):
        raise ConfigError('options.arguments must be a list, such as ["--threads", "4"].')
    if not (program := shutil.which(Path(str(name)).expanduser())):
        raise ConfigError(
            f"{name} was not found. Install llama.cpp (`brew install llama.cpp`, or from "
            "conda-forge), or give its path as options.program in tau.toml."
        )
    window = role.context_window or LlamaCppModel.default_context_window
    model = _model_arguments(role.model_id or LlamaCppModel.default_model)
    settings = ["--ctx-size", str(window), "--parallel", "1", "--jinja", "--no-webui"]
    return [program, *model, *settings, *map(str, arguments)]


def _model_arguments(model_id: str) -> list[str]:
    if _REPOSITORY.fullmatch(model_id) and not model_id.lower().endswith(".gguf"):
        return ["--hf-repo", model_id]
    file = Path(model_id).expanduser()
    if not (file.is_absolute() and file.is_file()):
        raise ConfigError(
            f"model_id '{model_id}' is neither the full path of a GGUF file that exists nor a "
            f"Hugging Face id such as {LlamaCppModel.default_model}."
        )
    return ["--model", str(file)]
