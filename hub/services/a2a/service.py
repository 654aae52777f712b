"""A2A as a hub service. The SDK loads with the first call in either direction."""

import asyncio
import importlib
import importlib.util
import inspect
import logging
from functools import partial
from types import ModuleType

from aiohttp import web

from hub.channel import Sender
from hub.control_api.routes import Route
from hub.control_api.schemas import EVENTS, OBJECT
from hub.control_api.service import CONTROL_API
from hub.handle import HubHandle
from hub.programs.asgi import App, serve_asgi
from hub.programs.json_values import MAX_FREE_VALUES, limit_values
from hub.programs.tokens import Tokens
from hub.services.a2a import CARD_ROUTE, NAME, ROUTE
from hub.services.a2a.card import agent_card
from hub.services.a2a.settings import Agent, Settings
from tau_core.components import REGISTRY
from tau_core.config import Config
from tau_core.errors import ConfigError, needs_extra
from tau_core.registry import EntityRef
from tau_core.secrets import protect
from tau_core.service import NotConfigured
from tau_core.tools.decorator import tau_tool
from tau_core.tools.tool import Tool, ToolContext, ToolError


class A2aService:
    name = NAME
    in_temporary_hub = True

    def __init__(self, config: Config) -> None:
        self._agents = config.parse_component(NAME, Settings).agents
        self._endpoint: App | None = None

    async def start(self, hub: HubHandle) -> None:
        if importlib.util.find_spec("a2a") is None:
            kind = ConfigError if self._agents else NotConfigured
            raise kind(needs_extra("A2A", "a2a"))
        self._hub = hub
        hub.require_service(CONTROL_API).add_routes(self)
        hub.spawn(hub.program_turns.stop_revoked(NAME, Tokens(hub.config.home)))
        for name, agent in self._agents.items():
            ref = EntityRef("agent", name)
            REGISTRY.register(ref, url=agent.url, protocol=NAME)
            hub.on_withdrawal(partial(REGISTRY.remove, ref))
            protect(hub.config.env.get(agent.token_env, ""))
            hub.add_tool(_tool_for(ref, agent))

    async def stop(self) -> None:
        """The hub withdraws all that was added."""

    @Route(
        "POST", ROUTE, "A2A 1.0 over JSON-RPC", OBJECT, gives=EVENTS, body=OBJECT, scopes=["ask"]
    )
    async def _serve(self, request: web.Request) -> web.StreamResponse:
        limit_values(await request.read(), MAX_FREE_VALUES)
        if self._endpoint is None:
            self._endpoint = (await _load("endpoint")).build(self._hub)
        return await serve_asgi(self._endpoint, request)

    @Route("GET", CARD_ROUTE, "The A2A agent card", OBJECT, public=True)
    async def _serve_card(self, request: web.Request) -> web.Response:
        """Skills and templates are the owner's own words, so only the extended card has them."""
        commands = self._hub.commands_for(Sender("", "program"))
        return web.json_response(agent_card(request.host, (c for c in commands if not c.prompts)))


def _tool_for(ref: EntityRef, agent: Agent) -> Tool:
    async def ask(text: str, context: ToolContext, context_id: str = "", task_id: str = "") -> str:
        """
        Args:
            text: The whole request. The agent sees nothing else of this conversation.
            context_id: From an earlier answer, to go on with that conversation.
            task_id: From an earlier answer that asked for more input.
        """
        env = context.config.env
        if agent.token_env and not env.get(agent.token_env):
            raise ToolError(f"The agent's token is missing: put {agent.token_env} in .env.")
        remote = await _load("remote")
        question = remote.question(f"{context.turn.id}:{context.key}", text, context_id, task_id)
        return str(await remote.ask(REGISTRY.get(ref).url, agent, env, question, context.progress))

    about = " ".join(f"Ask the agent '{ref.id}'. {agent.description}".split())
    ask.__doc__ = f"{about}\n\n{inspect.getdoc(ask)}"
    return tau_tool(tier=agent.tier, name=f"ask_agent_{ref.id}")(ask)


async def _load(module: str) -> ModuleType:
    # The SDK logs whole messages, and a traceback for each bad frame that it has answered.
    logging.getLogger("a2a").setLevel(logging.CRITICAL)
    return await asyncio.to_thread(importlib.import_module, f"{__package__}.{module}")
