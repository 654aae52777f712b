"""What counts as an answer to an approval."""

from hub.events import ApprovalAsked
from tau_core.language import _

SETTLE_S = 0.6  # between a question and its prompt; keys pressed until then are no answer

_ANSWERS = {"y": True, "yes": True, "/approve": True, "n": False, "no": False, "/deny": False}


def approval_prompt(approval: ApprovalAsked) -> str:
    """One that names no tool is an extension's question."""
    return _("Approve? [y/n] ") if approval.tool else _("Your answer? [y/n] ")


def read_answer(line: str) -> bool | None:
    translated = {_("y"): True, _("yes"): True, _("n"): False, _("no"): False}
    return (_ANSWERS | translated).get(line.strip().lower())
