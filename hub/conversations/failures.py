"""What the sender of a message is told when its turn fails."""

from hub.channel import command_in
from hub.journal.inbox import Accepted, Ending
from tau_core.codec import well_formed
from tau_core.errors import ConfigError, DamagedRecordError, TauError, describe
from tau_core.language import _
from tau_core.logs import get_logger
from tau_core.models.base import ModelError, RequestRejected
from tau_core.secrets import scrub

log = get_logger(__name__)


class SetAside(TauError):
    """It is not safe to go on with this message."""

    code = "set_aside"


def explain(item: Accepted, error: BaseException) -> tuple[Ending, str]:
    """How its turn ends, and the reason for the owner."""
    reason = scrub(well_formed(describe(error)))
    if isinstance(error, SetAside):
        log.error("A message was set aside", id=item.id, reason=reason)
        notice = _("I set your message {id} aside. {reason}", id=item.id, reason=reason)
        return "set_aside", notice
    if not isinstance(error, TauError):
        log.exception("A turn failed", id=item.id)
        return "failed", _("Something went wrong: {reason}", reason=reason)
    if not command_in(item.message):
        log.warning("A turn failed", id=item.id, reason=reason)
    if isinstance(error, RequestRejected) and item.message.kind != "task":
        reason += "\n" + _("If this keeps happening, /new starts afresh.")
    return "failed", reason


def for_sender(item: Accepted, cause: BaseException, reason: str) -> str:
    """Others learn what kind of fault it is, but nothing of the owner's accounts or machine."""
    if item.message.sender.may("see_faults"):
        return reason
    match cause:
        case RequestRejected():
            return _("The model refused the request. If this keeps happening, /new starts afresh.")
        case ModelError() | ConfigError():
            return _(
                "The model is unavailable. The owner can see why with `tau why {id}`.", id=item.id
            )
        case DamagedRecordError():
            return _("A record of this conversation is damaged.")
        case TauError():
            return reason
    return _("Something went wrong. The owner can see what with `tau why {id}`.", id=item.id)
