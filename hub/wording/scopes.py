"""The answers to an approval, in the words that every window uses."""

from collections.abc import Sequence

from hub.channel import ALWAYS, ONCE, REQUEST
from tau_core.language import _

# The last is what lower() makes of "HAYIR".
_WORDS = {"yes": True, "evet": True, "no": False, "hayır": False, "hayir": False}


def yes_labels(scopes: Sequence[str], once: str = "") -> dict[str, str]:
    """The label of each scope's button, narrowest first."""
    labels = {ONCE: once or _("Approve"), REQUEST: _("For this request"), ALWAYS: _("Always")}
    return {scope: label for scope, label in labels.items() if scope in scopes}


def format_yes(scope: str) -> str:
    wider = {REQUEST: _("Approved for this request"), ALWAYS: _("Approved from now on")}
    return wider.get(scope) or _("Approved")


def yes_or_no(text: str) -> bool | None:
    """What ``text`` says, if it is that one word."""
    return _WORDS.get(text.strip().removesuffix(".").lower())
