"""Wait for one of the hub's services. A hub listens a moment before they run."""

import time

from hub.client.api import HubClient, HubDown
from tau_core.errors import TauError
from tau_core.home import Home
from tau_core.language import _
from tau_core.presence import running_hub

POLL_S = 0.02
LISTENS_WITHIN_S = 15


def wait_for_service(
    home: Home, name: str, title: str, *, temporary_ok: bool = False, grace_s: float = 0
) -> HubClient:
    """Errors call the service ``title``. A hub has ``grace_s`` to take the home's lock."""
    began = time.monotonic()
    while True:
        try:
            client = HubClient(home)
            if client.record.temporary and not temporary_ok:
                raise TauError(f"{title} needs more than `tau chat`'s hub. Run `tau hub start`.")
            if _is_running(client, name, title):
                return client
        except HubDown:
            if time.monotonic() - began >= (LISTENS_WITHIN_S if running_hub(home) else grace_s):
                raise
        time.sleep(POLL_S)


def _is_running(client: HubClient, name: str, title: str) -> bool:
    """False while it may still start."""
    status = client.get("/status")
    match status["services"].get(name):
        case {"state": "running" | "degraded"}:
            return True
        case {"state": "stopped"}:
            raise HubDown("The hub is stopping.")
        case {"state": state, "reason": reason} if state != "starting":
            raise TauError(_("{title} is not running. {reason}", title=title, reason=reason))
        case None if status["storage_fault"]:
            raise TauError(status["storage_fault"])
        case None if status.get("services_listed", True):  # an older hub does not say
            off = _(
                "{title} is switched off. Add '{name}' to [components.hub] services in tau.toml, "
                "then run `tau hub reload`.",
                title=title,
                name=name,
            )
            raise TauError(off)
    return False
