"""What counts as an answer to an approval."""

from collections.abc import Sequence
from typing import NamedTuple

from hub.channel import ONCE
from hub.events import ApprovalAsked
from hub.wording.scopes import yes_labels, yes_or_no
from tau_core.language import _

SETTLE_S = 0.6  # between a question and its prompt; keys pressed until then are no answer

_ANSWERS = {"y": True, "/approve": True, "n": False, "/deny": False}


class Answer(NamedTuple):
    approve: bool
    scope: str = ONCE


def approval_prompt(approval: ApprovalAsked) -> str:
    """One that names no tool is an extension's question."""
    if wider := _wider(approval.scopes):
        keys = ", ".join(f"{scope[0]} = {label.lower()}" for scope, label in wider.items())
        return _("Approve? [y/n, {keys}] ", keys=keys)
    return _("Approve? [y/n] ") if approval.tool else _("Your answer? [y/n] ")


def read_answer(line: str, scopes: Sequence[str]) -> Answer | None:
    word = line.strip().lower()
    for scope in _wider(scopes):
        if word in (scope[0], scope, f"/approve {scope}"):
            return Answer(True, scope)
    approve = (_ANSWERS | {_("y"): True, _("n"): False}).get(word, yes_or_no(word))
    return None if approve is None else Answer(approve)


def _wider(scopes: Sequence[str]) -> dict[str, str]:
    return yes_labels([scope for scope in scopes if scope != ONCE])
