"""Standing approvals: exact commands that the owner has allowed for good."""

import asyncio
import hashlib
import json
from typing import TYPE_CHECKING

from hub.journal.state import StateStore
from hub.slash import Invocation, SlashCommand
from tau_core.agent.gate import ApprovalRequest
from tau_core.errors import NotFoundError, TauError
from tau_core.language import _
from tau_core.secrets import scrub

if TYPE_CHECKING:
    from hub.core import Hub

TOOL = "bash"
MAX_RULES = 200


class Rules:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._store = StateStore(hub.journal, "rules")  # id -> command
        self.newest = ""  # the id of the latest one made, which calls in line may now meet

    def commands(self) -> list[SlashCommand]:
        return [
            SlashCommand(
                "allow", _("Always allow the waiting command, or /allow COMMAND"), self._add
            ),
            SlashCommand("rules", _("List the commands that run unasked"), self._list),
            SlashCommand("revoke", _("Ask about a command again: /revoke ID"), self._revoke),
        ]

    async def allow(self, request: ApprovalRequest) -> bool:
        """Whether a rule lets this call through. If so, the tool runs it as a ruled one."""
        context = request.context
        if request.tool != TOOL or not context.caller.is_owner or not self._is_our_bash():
            return False
        command = request.arguments["command"].strip()
        rule = _id_of(command)
        if await self._store.get(rule) != command:
            return False
        if objection := await self._objection_to(command):
            self._hub.trail.note(context.turn.root.id, f"rule {rule} does not apply: {objection}")
            await context.tell(
                _("Rule {rule} does not apply, since {objection}.", rule=rule, objection=objection)
            )
            return False
        context.turn.ruled_calls.add(context.key)
        self._hub.trail.note(context.turn.root.id, f"rule {rule} allowed {TOOL}: {command}")
        return True

    async def _add(self, call: Invocation) -> str:
        _require_owner(call)
        waiting = self._waiting_commands(call)
        if not call.argument and len(waiting) != 1:
            state = _("Several commands are waiting.") if waiting else _("No command is waiting.")
            raise TauError(_("{state} Name one: /allow COMMAND", state=state))
        command = call.argument or next(iter(waiting.values()))
        approvals = [approval for approval, asked in waiting.items() if asked == command]
        if objection := await self._objection_to(command):
            once = _(" It is still waiting: /approve runs it once.") if approvals else ""
            raise TauError(
                _("That cannot be a rule, since {objection}.{once}", objection=objection, once=once)
            )
        rule = _id_of(command)
        if len((await self._store.items()).keys() - {rule}) >= MAX_RULES:
            raise TauError(
                _("There are {count} rules already. /revoke one first.", count=MAX_RULES)
            )
        await self._store.set(rule, command)
        self.newest = rule
        lines = [
            _("Always allowed: {command}", command=command),
            _("From now on it runs unasked, in an empty folder and without your dotfiles."),
            _("To undo this: /revoke {rule}", rule=rule),
        ]
        sender, window = call.item.message.sender, call.item.message.address.channel
        if approvals:
            answer = await self._hub.approvals.answer(approvals[0], True, sender, window)
            lines.append(answer.text)
        return "\n".join(lines)

    async def _list(self, call: Invocation) -> str:
        _require_owner(call)
        lines = []
        for rule, command in sorted((await self._store.items()).items(), key=lambda item: item[1]):
            objection = await self._objection_to(command)
            remark = _(" (on hold: {objection})", objection=objection) if objection else ""
            lines.append(f"{rule}: {command}{remark}")
        return "\n".join(lines) or _("There are no rules. /allow COMMAND makes one.")

    async def _revoke(self, call: Invocation) -> str:
        _require_owner(call)
        for rule in (call.argument.lower(), _id_of(call.argument)):
            if command := await self._store.get(rule):
                await self._store.delete(rule)
                return _("Revoked: {command}", command=command)
        raise NotFoundError(_("There is no such rule. Give an id or a command from /rules."))

    def _waiting_commands(self, call: Invocation) -> dict[str, str]:
        """By approval. Only those asked before ``call``, or its replay could allow the next."""
        return {
            approval.id: json.loads(approval.arguments).get("command", "").strip()
            for approval in self._hub.approvals.pending.values()
            if approval.tool == TOOL and approval.asked_at <= call.item.received_at
        }

    def _is_our_bash(self) -> bool:
        """Another tool of that name would not keep a ruled command out of the workspace."""
        from tau_core.tools.shell import bash

        return self._hub.agent.gate.catalog.get(TOOL) is bash

    async def _objection_to(self, command: str) -> str | None:
        from tau_core.tools.shell_ruled import RuledCommand, Unfit

        if scrub(command) != command:
            return _("it holds a secret")
        try:
            await asyncio.to_thread(RuledCommand, command, self._hub.config)
        except Unfit as objection:
            return str(objection)
        return None


def _id_of(command: str) -> str:
    return hashlib.sha256(command.encode(errors="replace")).hexdigest()[:8]


def _require_owner(call: Invocation) -> None:
    if call.item.message.sender.role != "owner":
        raise TauError(_("Rules are for the owner alone."))
