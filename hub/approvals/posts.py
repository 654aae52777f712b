"""A question's record and its messages to the owner, which change in one transaction."""

from collections.abc import Sequence
from sqlite3 import Connection

from hub.channel import ALWAYS, NO_WINDOW, Address, Outcome, Question, Reply
from hub.delivery.courier import question_key
from hub.journal import approvals, grants, outbox
from hub.journal.approvals import Approval
from hub.journal.outbox import Delivery
from tau_core.agent.gate import Verdict
from tau_core.language import _


def ask(db: Connection, approval: Approval, windows: Sequence[Address]) -> list[Delivery]:
    approvals.add(db, approval)
    _keep_notice(db, approval)
    return ask_in(db, approval, windows)


def ask_in(db: Connection, approval: Approval, windows: Sequence[Address]) -> list[Delivery]:
    """In those windows that lack it, unless the answer has come."""
    if not approvals.is_pending(db, approval.id):
        return []
    question, deliveries = _question(approval), []
    for window in windows:
        key = question_key(approval.id, window)
        deliveries += outbox.add(db, key, window, question, approval.turn)
    return deliveries


def settle(
    db: Connection, approval: Approval, verdict: Verdict, text: str, forget: bool, answer: str
) -> list[Delivery] | None:
    """``None`` if another answer came first."""
    if not approvals.settle(db, approval.id, verdict.value, forget):
        return None
    approvals.keep_scope(db, approval.id, approval.scope)
    grants.close_offer(db, approval.id, verdict is Verdict.APPROVED and approval.scope == ALWAYS)
    if answer:
        approvals.keep_answer(db, approval.id, answer)
    _keep_notice(db, approval, text)
    outcome, deliveries = Outcome(_question(approval), text), []
    for asked in outbox.of_turn(db, approval.turn):
        if asked.key == question_key(approval.id, asked.address):
            key = f"outcome:{asked.key}"
            deliveries += outbox.add(db, key, asked.address, outcome, approval.turn)
    return deliveries


def notice(approval: Approval, ending: str = "") -> tuple[str, Reply]:
    """Open windows get a question with choices as a plain notice, and its end as another."""
    if not ending:
        return f"asked:{approval.id}", Reply(approval.text)
    return f"ended:{approval.id}", Reply(
        _("Question {id}: {ending}", id=approval.id, ending=ending)
    )


def _question(approval: Approval) -> Question:
    return Question(approval.id, approval.text, approval.choices, approval.scopes)


def _keep_notice(db: Connection, approval: Approval, ending: str = "") -> None:
    if approval.choices:
        key, reply = notice(approval, ending)
        outbox.add(db, key, NO_WINDOW, reply, "")
