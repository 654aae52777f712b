"""The slash commands that every hub has."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import get_args

from hub.approvals.questions import Questions
from hub.channel import command_in
from hub.delivery.trail import Trail
from hub.journal import Journal, inbox
from hub.lifecycle import Services
from hub.slash import CommandTable, Invocation, SlashCommand
from hub.wording.reports import format_status, format_story
from tau_core.agent.loop import Agent
from tau_core.agent.turn import Turn
from tau_core.concurrency import call_foreign
from tau_core.config.schema import ThinkingLevel
from tau_core.config.source import suggest
from tau_core.errors import TauError, describe
from tau_core.language import _
from tau_core.logs import get_logger
from tau_core.messages import Json

THINKING_LEVELS = (*get_args(ThinkingLevel), "default")
SEARCHED_FOR_WHY = 50

log = get_logger(__name__)


@dataclass(frozen=True)
class GeneralCommands:
    agent: Agent
    journal: Journal
    trail: Trail
    questions: Questions
    commands: CommandTable
    services: Services
    status: Callable[[], Json]
    ready: asyncio.Event

    def all(self) -> list[SlashCommand]:
        return [
            SlashCommand("help", _("List the commands"), self._help),
            SlashCommand("new", _("Start a fresh conversation"), _new, False, leaves_turn=True),
            SlashCommand("stop", _("Stop the running turn"), _stop),
            SlashCommand("status", _("Show how the hub is doing"), self._status),
            SlashCommand("model", _("Show the models, or switch: /model fast"), self._model),
            SlashCommand("think", _("Set how hard to think: off, low, medium, high"), _think),
            SlashCommand(
                "compact",
                _("Summarise the history: /compact [focus]"),
                self._compact,
                overtakes=False,
            ),
            SlashCommand("why", _("Show what became of a message: /why [ID]"), self._why),
            SlashCommand(
                "approve", _("Approve the waiting tool call"), partial(self._answer, True)
            ),
            SlashCommand("deny", _("Deny the waiting tool call"), partial(self._answer, False)),
            SlashCommand("reload", _("Read skills and extensions again"), self._reload),
            SlashCommand("start", _("Say hello"), _start),
        ]

    async def _help(self, call: Invocation) -> str:
        message = call.item.message
        commands = self.commands.offered_to(message.sender, message.address.chat)
        return "\n".join(f"/{command.name} – {command.description}" for command in commands)

    async def _status(self, call: Invocation) -> str:
        choices, waiting = call.conversation.choices, len(call.conversation.queue)
        few = _("1 message in hand") if waiting else _("idle")
        activity = _("{count} messages in hand", count=waiting) if waiting > 1 else few
        model = self.agent.config.role(choices.role).label
        here = _("This conversation: {activity}, model {model}", activity=activity, model=model)
        return f"{format_status(self.status(), self.agent.config.local_time)}\n{here}"

    async def _model(self, call: Invocation) -> str:
        roles = {name: self.agent.config.role(name) for name in self.agent.config.role_names}
        if not call.argument:
            current = call.conversation.choices.role
            lines = (
                f"{'●' if n == current else '○'} {n}: {role.label}" for n, role in roles.items()
            )
            return "\n".join([*lines, _("Switch with /model NAME.")])
        for name, role in roles.items():
            if call.argument.lower() in (name.lower(), role.model_id.lower(), role.label.lower()):
                self.agent.models.get(name)  # a missing key shows now, not at the next message
                await call.conversation.choose(role=name)
                return _("This conversation now uses {name}: {model}.", name=name, model=role.label)
        wrong = call.argument[:64]
        problem = _("There is no role '{name}' in tau.toml.", name=wrong)
        raise TauError(f"{problem} {suggest(wrong, roles)}")

    async def _compact(self, call: Invocation) -> str:
        session = await call.conversation.open_session()
        turn = Turn(session, call.item.id, role=call.conversation.choices.role)
        if not await self.agent.compact(turn, call.argument):
            return _("There is nothing new to summarise.")
        if not (kept := len(session.context.verbatim)):
            return _("Summarised the conversation.")
        return _(
            "Summarised the conversation; its last {kept} messages stay as they are.", kept=kept
        )

    async def _reload(self, call: Invocation) -> str:
        """A service joins in by an ``on_reload`` method that gives its lines of the report."""
        await self.ready.wait()
        order = {"skills": -1, "extensions": 1}  # the last, as at a start: they can wrap any tool
        reports = []
        for service in sorted(
            self.services.running(), key=lambda service: order.get(service.name, 0)
        ):
            try:
                if on_reload := getattr(service, "on_reload", None):
                    reports.append(str(await call_foreign(on_reload) or ""))
            except Exception as error:
                log.exception("A service failed to reload", service=service.name)
                cause = describe(error)
                reports += [
                    _("{service} could not reload: {cause}", service=service.name, cause=cause)
                ]
        return "\n".join(filter(None, reports)) or _("There is nothing to read again.")

    async def _why(self, call: Invocation) -> str:
        recent = await self.journal.read(inbox.newest, SEARCHED_FOR_WHY, call.conversation.name)
        wanted = call.argument or next((i.id for i in recent if not command_in(i.message)), None)
        if not wanted:
            return _("There is no message to explain yet.")
        story = await self.trail.story(wanted)
        if (
            not call.item.message.sender.may("manage_others")
            and story["conversation"] != call.conversation.name
        ):
            raise TauError(_("That message is not from this conversation."))
        return format_story(story, self.agent.config.local_time)

    async def _answer(self, approve: bool, call: Invocation) -> str:
        asked = self.questions.asked_before(call.item.received_at)
        if not call.argument and not asked:
            return _("Nothing is waiting.")
        if not call.argument and len(asked) > 1:
            listed = [f"{approval.id}: {approval.text}" for approval in asked]
            return "\n\n".join([_("Add the id of one:"), *listed])
        message, chosen = call.item.message, call.argument.lower() or asked[0].id
        answer = await self.questions.answer(
            chosen, approve, message.sender, message.address.channel
        )
        return answer.text


async def _start(call: Invocation) -> str:
    return _("Hello! Write to me as you would to a person. /help lists the commands.")


async def _new(call: Invocation) -> str:
    conversation = call.conversation
    await conversation.switch_session(call.item, conversation.session_after(call.item.id), "new")
    return _("Started a fresh conversation. The old one is kept.")


async def _stop(call: Invocation) -> str:
    return _("Stopped.") if await call.conversation.stop(call.item) else _("Nothing is running.")


async def _think(call: Invocation) -> str:
    if level := call.argument.lower():
        if level not in THINKING_LEVELS:
            raise TauError(_("Choose one of {levels}.", levels=", ".join(THINKING_LEVELS)))
        await call.conversation.choose(thinking=None if level == "default" else level)
    return _("Thinking: {level}.", level=call.conversation.choices.thinking or "default")
