"""/allow, /rules and /revoke."""

import json

from hub.approvals.questions import Questions
from hub.approvals.rules import TOOL, Rules
from hub.slash import Invocation, SlashCommand
from hub.wording.results import Option, Options
from tau_core.errors import TauError
from tau_core.language import _


def rule_commands(rules: Rules, questions: Questions) -> list[SlashCommand]:
    async def allow(call: Invocation) -> str:
        waiting = {
            approval.id: json.loads(approval.arguments).get("command", "").strip()
            for approval in questions.asked_before(call.item.received_at)
            if approval.tool == TOOL
        }
        if not call.argument and len(waiting) != 1:
            state = _("Several commands are waiting.") if waiting else _("No command is waiting.")
            raise TauError(_("{state} Name one: /allow COMMAND", state=state))
        command = call.argument or next(iter(waiting.values()))
        approvals = [approval for approval, asked in waiting.items() if asked == command]
        if objection := await rules.objection_to(command):
            once = _(" It is still waiting: /approve runs it once.") if approvals else ""
            raise TauError(
                _("That cannot be a rule, since {objection}.{once}", objection=objection, once=once)
            )
        lines = [
            _("Always allowed: {command}", command=command),
            _("From now on it runs unasked, in an empty folder and without your dotfiles."),
            _("To undo this: /revoke {rule}", rule=await rules.add(command)),
        ]
        sender, window = call.item.message.sender, call.item.message.address.channel
        if approvals:
            lines.append((await questions.answer(approvals[0], True, sender, window)).text)
        return "\n".join(lines)

    async def show(call: Invocation) -> Options | str:
        options = []
        for rule, command in sorted((await rules.all()).items(), key=lambda item: item[1]):
            objection = await rules.objection_to(command)
            remark = _(" (on hold: {objection})", objection=objection) if objection else ""
            options.append(Option(label=f"{rule}: {command}{remark}", command=f"/revoke {rule}"))
        if not options:
            return _("There are no rules. /allow COMMAND makes one.")
        return Options(kind="options", options=options)

    async def revoke(call: Invocation) -> str:
        return _("Revoked: {command}", command=await rules.remove(call.argument))

    described = [
        ("allow", _("Always allow the waiting command, or /allow COMMAND"), allow),
        ("rules", _("List the commands that run unasked"), show),
        ("revoke", _("Ask about a command again: /revoke ID"), revoke),
    ]
    return [SlashCommand(*each, owner_only=True) for each in described]
