"""``tau chat``: the terminal's window onto the hub, a client of the control API."""

from hub.traits import Traits
from tau_core.language import _

NAME = "terminal"
DELEGATE = "delegate"  # the tool whose progress is a board, with a line for each subtask


def _forward_failure(quoted: str, text: str) -> str:
    return _("About {quoted}, from the terminal: {text}", quoted=quoted, text=text)


TRAITS = Traits(is_window=True, brings_extensions=True, forward_failure=_forward_failure)
