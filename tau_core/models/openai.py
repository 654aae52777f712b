"""The ``openai`` provider: OpenAI itself, or any server that is compatible with it."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from tau_core.config.schema import RoleConfig
from tau_core.messages import AssistantMessage
from tau_core.models.base import ModelRequest, OnDelta
from tau_core.models.openai_chat import ChatModel
from tau_core.models.openai_responses import ResponsesModel


class OpenAIModel:
    required_env = ChatModel.required_env
    default_model = ChatModel.default_model
    default_url = ChatModel.default_url

    def __init__(self, role: RoleConfig, env: Mapping[str, str]) -> None:
        wire = ResponsesModel if speaks_responses(role.base_url) else ChatModel
        self._adapter = wire(role, env)

    async def complete(self, request: ModelRequest, on_delta: OnDelta) -> AssistantMessage:
        return await self._adapter.complete(request, on_delta)

    async def close(self) -> None:
        await self._adapter.close()


def speaks_responses(base_url: str | None) -> bool:
    """OpenAI does and others do not, unless the URL names its endpoint."""
    url = urlsplit(base_url or ChatModel.default_url)
    if url.path.endswith(("/responses", "/chat/completions")):
        return url.path.endswith("/responses")
    return f".{url.hostname}".endswith(".api.openai.com")
