"""How far a yes to an approval reaches, in the words that every window uses."""

from collections.abc import Sequence

from hub.channel import ALWAYS, ONCE, REQUEST
from tau_core.language import _


def yes_labels(scopes: Sequence[str]) -> dict[str, str]:
    """The label of each scope's button, narrowest first."""
    labels = {ONCE: _("Approve"), REQUEST: _("For this request"), ALWAYS: _("Always")}
    return {scope: label for scope, label in labels.items() if scope in scopes}


def format_yes(scope: str) -> str:
    wider = {REQUEST: _("Approved for this request"), ALWAYS: _("Approved from now on")}
    return wider.get(scope) or _("Approved")
