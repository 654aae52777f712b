"""Standing approvals: exact commands that the owner has allowed for good."""

import asyncio
import hashlib
from collections.abc import Callable

from hub.delivery.trail import Trail
from hub.journal import Journal
from hub.journal.state import StateStore
from tau_core.agent.gate import ApprovalRequest
from tau_core.config import Config
from tau_core.errors import NotFoundError, TauError
from tau_core.language import _
from tau_core.secrets import scrub
from tau_core.tools.tool import Tool

TOOL = "bash"
MAX_RULES = 200


class Rules:
    def __init__(
        self,
        config: Config,
        journal: Journal,
        trail: Trail,
        find_tool: Callable[[str], Tool | None],
    ) -> None:
        self._config = config
        self._trail = trail
        self._find_tool = find_tool
        self._store = StateStore(journal, "rules")  # id -> command
        self.newest = ""  # the id of the latest one made, which calls in line may now meet

    async def allow(self, request: ApprovalRequest) -> bool:
        """Whether a rule lets this call through. If so, the tool runs it as a ruled one."""
        context = request.context
        if request.tool != TOOL or not context.caller.may("approve") or not self._is_our_bash():
            return False
        command = request.arguments["command"].strip()
        rule = _id_of(command)
        if await self._store.get(rule) != command:
            return False
        if objection := await self.objection_to(command):
            self._trail.note(context.turn.root.id, f"rule {rule} does not apply: {objection}")
            await context.tell(
                _("Rule {rule} does not apply, since {objection}.", rule=rule, objection=objection)
            )
            return False
        context.turn.ruled_calls.add(context.key)
        self._trail.note(context.turn.root.id, f"rule {rule} allowed {TOOL}: {command}")
        return True

    async def all(self) -> dict[str, str]:
        """The commands, by the id of their rule."""
        return await self._store.items()

    async def add(self, command: str) -> str:
        """Return the rule's id."""
        rule = _id_of(command)
        if len((await self.all()).keys() - {rule}) >= MAX_RULES:
            raise TauError(
                _("There are {count} rules already. /revoke one first.", count=MAX_RULES)
            )
        await self._store.set(rule, command)
        self.newest = rule
        return rule

    async def remove(self, id_or_command: str) -> str:
        """Return the command."""
        for rule in (id_or_command.lower(), _id_of(id_or_command)):
            if command := await self._store.get(rule):
                await self._store.delete(rule)
                return str(command)
        raise NotFoundError(_("There is no such rule. Give an id or a command from /rules."))

    def _is_our_bash(self) -> bool:
        """Another tool of that name would not keep a ruled command out of the workspace."""
        from tau_core.tools.shell import bash

        return self._find_tool(TOOL) is bash

    async def objection_to(self, command: str) -> str | None:
        from tau_core.tools.shell_ruled import RuledCommand, Unfit

        if scrub(command) != command:
            return _("it holds a secret")
        try:
            await asyncio.to_thread(RuledCommand, command, self._config)
        except Unfit as objection:
            return str(objection)
        return None


def _id_of(command: str) -> str:
    return hashlib.sha256(command.encode(errors="replace")).hexdigest()[:8]
