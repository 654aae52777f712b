"""What a program may read: memory and conversations as resources, templates as prompts."""

import asyncio
from urllib.parse import quote, unquote

from mcp import types

from hub.channel import GUESTS
from hub.handle import HubHandle
from hub.programs import Program
from tau_core.errors import NotFoundError
from tau_core.memory.store import MarkdownStore
from tau_core.messages import AssistantMessage, UserMessage
from tau_core.secrets import scrub
from tau_core.skills.library import Library, Template
from tau_core.text import as_many_as_fit, clip

SCHEME = "tau://"
MARKDOWN = "text/markdown"
TRANSCRIPT_CHARS = 200_000
MESSAGE_CHARS = 50_000

_TYPED = types.PromptArgument(name="arguments", description="What would follow the command.")


class Reading:
    """Without the scope, a thing is as unknown as one that never was."""

    def __init__(self, hub: HubHandle) -> None:
        self._hub = hub
        self._notes = MarkdownStore(hub.config.home)

    async def resources(self, program: Program) -> list[types.Resource]:
        return [
            types.Resource(uri=SCHEME + quote(name), name=name, mime_type=MARKDOWN)
            for name in await self._names(program)
        ]

    async def resource(self, program: Program, uri: str) -> types.TextResourceContents:
        name = unquote(uri.removeprefix(SCHEME))
        if not uri.startswith(SCHEME) or name not in await self._names(program):
            raise NotFoundError(f"There is no resource '{uri[:200]}' for this token.")
        kind, _, conversation = name.partition("/")
        if kind == "memory":
            text = await asyncio.to_thread(self._notes.load, name)
        else:
            text = await self._transcript(conversation)
        return types.TextResourceContents(uri=uri, mime_type=MARKDOWN, text=scrub(text))

    async def prompts(self, program: Program) -> list[types.Prompt]:
        return [
            types.Prompt(name=name, description=scrub(template.description), arguments=[_TYPED])
            for name, template in (await self._templates(program)).items()
        ]

    async def prompt(self, program: Program, asked: types.GetPromptRequestParams) -> str:
        name, arguments = asked.name, asked.arguments or {}
        if not (template := (await self._templates(program)).get(name)):
            raise NotFoundError(f"There is no prompt '{name[:64]}' for this token.")
        return scrub(await asyncio.to_thread(template.message, arguments.get(_TYPED.name, "")))

    async def _names(self, program: Program) -> list[str]:
        names: list[str] = []
        if "memory" in program.scopes:
            names += await asyncio.to_thread(self._notes.list, "memory")
        if "conversations" in program.scopes:
            every = await self._hub.conversation_names()
            names += [f"conversations/{name}" for name in every if not name.startswith(GUESTS)]
        return names

    async def _transcript(self, conversation: str) -> str:
        """The newest messages of its current session, without tool calls and thinking."""
        path = (await self._hub.read_session(conversation)).path
        newest_first = (
            f"## {body.type.title()}\n\n{clip(body.text, MESSAGE_CHARS)}\n"
            for body in (entry.body for entry in reversed(path))
            if isinstance(body, UserMessage | AssistantMessage) and body.text
        )
        return "\n".join(reversed(as_many_as_fit(newest_first, TRANSCRIPT_CHARS)))

    async def _templates(self, program: Program) -> dict[str, Template]:
        if "prompts" not in program.scopes:
            return {}
        return (await asyncio.to_thread(Library, self._hub.config.home)).templates
