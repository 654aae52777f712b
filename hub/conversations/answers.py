"""A plain yes or no, which answers an approval if it can mean nothing else."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from sqlite3 import Connection

from hub.channel import Inbound
from hub.delivery.courier import question_key
from hub.journal import approvals, inbox, outbox
from hub.journal.approvals import Approval
from hub.journal.inbox import Accepted
from hub.wording.scopes import yes_or_no


def accept(db: Connection, messages: Sequence[Inbound]) -> list[Accepted | str]:
    """An answer is stored with its approval's id, so that a replay can answer no other."""
    return [kept for message in messages for kept in inbox.accept(db, [_as_meant(db, message)])]


def _as_meant(db: Connection, message: Inbound) -> Inbound:
    approve = yes_or_no(message.text)
    if approve is None or not _is_typed_by_owner(message):
        return message
    follows = _follows_in_window if message.address.is_live else _follows_in_chat
    match approvals.pending(db):
        case [only] if not only.choices and follows(db, message, only):
            return replace(message, command=f"/{'approve' if approve else 'deny'} {only.id}")
    return message


def _is_typed_by_owner(message: Inbound) -> bool:
    has_more = message.attachments or (message.context and not message.sent.reply_to)
    is_relayed = message.spoken or message.extension or message.trace or message.call
    is_typed = message.kind == "message" and not (has_more or is_relayed)
    return is_typed and message.sender.may("approve")


def _follows_in_window(db: Connection, message: Inbound, approval: Approval) -> bool:
    shown = message.sent.shown
    is_shown = (
        approval.conversation == message.conversation if shown is None else approval.id in shown
    )
    holds_up_chat = approval.turn and approval.conversation == message.conversation
    is_overtaken = not holds_up_chat and _has_replied(db, message.conversation, approval.asked_at)
    return is_shown and not (is_overtaken or _was_interrupted(db, message, approval.asked_at))


def _has_replied(db: Connection, conversation: str, since: float) -> bool:
    """Jobs and tasks ask while the chat goes on, and a window shows replies to others too."""
    query = """
        SELECT 1 FROM outbox JOIN inbox ON inbox.id = outbox.turn
        WHERE inbox.conversation = ? AND (outbox.finished_at > ? OR outbox.finished_at IS NULL)
    """
    return db.execute(query, (conversation, since)).fetchone() is not None


def _follows_in_chat(db: Connection, message: Inbound, approval: Approval) -> bool:
    """A message can be long on its way, so only the service knows which of the two was first."""
    sent = message.sent
    for question in outbox.by_key(db, question_key(approval.id, message.address)):
        if question.state != "sent" or sent.reply_to not in ("", question.receipt):
            return False
        [(shown_at,)] = db.execute("SELECT finished_at FROM outbox WHERE seq = ?", (question.seq,))
        is_numbered = sent.number and question.receipt.isdecimal()
        is_later = sent.number > int(question.receipt) if is_numbered else sent.at > shown_at
        return is_later and not _was_interrupted(db, message, shown_at)
    return False


def _was_interrupted(db: Connection, message: Inbound, since: float) -> bool:
    """Whether anything else was said there since, or is on its way."""
    query = """
        SELECT 1 FROM inbox WHERE received_at > :since
            AND (conversation = :conversation OR (channel, chat) = (:channel, :chat))
        UNION ALL
        SELECT 1 FROM outbox WHERE (finished_at > :since OR finished_at IS NULL)
            AND (channel, chat) = (:channel, :chat)
    """
    place = asdict(message.address) | {"conversation": message.conversation, "since": since}
    return db.execute(query, place).fetchone() is not None
