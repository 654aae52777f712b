"""An approval as every window shows it: who asks, what will run, and why it needs asking."""

import json

from hub.approvals.asking import AskingTurn
from tau_core.agent.gate import ApprovalRequest
from tau_core.language import _
from tau_core.text import gist


def format_request(request: ApprovalRequest, root: AskingTurn) -> str:
    """Every argument in full. Nothing in one can hide, or pass for another."""
    turn, message = request.context.turn, root.head.message
    question = _("Run {tool}?", tool=request.tool)
    why = " ".join(reason.text for reason in request.context.reasons)
    why = why or _("This tool can act outside tau.")
    if not turn.caller.is_owner:
        name = repr(turn.caller.name)
        role = _("guest") if turn.caller.role == "guest" else _("program")
        question = _("Run {tool} for {name}, a {role}?", tool=request.tool, name=name, role=role)
    if turn.parent:
        question = _("Subtask {title} asks: {question}", title=turn.title, question=question)
    if turn.caller.unattended:
        title = f"{turn.caller.conversation.rpartition(':')[2]} ({gist(message.text)})"
        question = _("Scheduled task {title} asks: {question}", title=title, question=question)
    elif name := message.extension:
        question = _("Extension {name} asks: {question}", name=name, question=question)
    elif turn.caller.is_owner:
        why = _("Asked in your chat. {why}", why=why)
    arguments = (f"{name}: {_format(value)}" for name, value in request.arguments.items())
    lines = (line.replace("\n", "\n    ") for line in (question, *arguments, why))
    return printable("\n".join(lines))


def printable(text: str) -> str:
    return "".join(
        char if char.isprintable() or char == "\n" else f"⟨U+{ord(char):04X}⟩" for char in text
    )


def _format(value: object) -> str:
    if isinstance(value, str) and value and value == value.strip():
        return value
    return json.dumps(value, ensure_ascii=False)
