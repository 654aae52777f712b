"""The slash commands that move about in a conversation's sessions. They load on first use."""

from functools import partial
from importlib import import_module

from hub.conversations.turn import TurnParts
from hub.slash import Invocation, SlashCommand
from hub.trees.stamps import RETRY
from tau_core.language import _


def session_commands(parts: TurnParts) -> list[SlashCommand]:
    described = [
        ("moving", "undo", _("Take back the last message and its changes: /undo [RECEIPT]")),
        ("moving", RETRY, _("Answer the last message again")),
        ("moving", "tree", _("Show the branches, or go to one: /tree ID [summary]")),
        ("switching", "fork", _("Go on in a new session from an earlier point: /fork [ID]")),
        ("switching", "clone", _("Go on in a copy of this session")),
        ("switching", "resume", _("List the sessions, or return to one: /resume NAME")),
        ("marking", "label", _("Name a point or the session: /label [ID|session] TEXT")),
        ("marking", "elide", _("Hide messages from the model: /elide FIRST [LAST], or undo")),
    ]
    return [
        SlashCommand(
            name,
            text,
            partial(_run, parts, module, name),
            overtakes=False,
            prompts=name == RETRY,
            leaves_turn=name in ("undo", RETRY),
        )
        for module, name, text in described
    ]


async def _run(parts: TurnParts, module: str, name: str, call: Invocation) -> str:
    reply: str = await getattr(import_module(f"{__package__}.{module}"), name)(parts, call)
    return reply
