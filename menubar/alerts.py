"""Which changes are worth a notification."""

from dataclasses import dataclass

from menubar.state import Crash, Snapshot
from menubar.wording import format_approval
from tau_core.language import _


@dataclass(frozen=True)
class Alert:
    """``body`` holds only tau's own words: some desktops read it as markup, or show it locked."""

    title: str
    body: str
    approval: str | None = None  # else it tells of a crash


class Alerts:
    """Tells of each approval and each crash once, however often the hub comes and goes."""

    def __init__(self, since: float) -> None:
        """A crash that was noticed before ``since`` is no news."""
        self._since = since
        self._approvals: set[str] = set()
        self._crashes: set[Crash] = set()

    def news_in(self, snapshot: Snapshot) -> list[Alert]:
        alerts = []
        if (
            (crash := snapshot.crash)
            and crash.noticed_at > self._since
            and crash not in self._crashes
        ):
            self._crashes.add(crash)
            alerts.append(Alert(_("tau crashed"), _("The log may say why. Click to open it.")))
        if snapshot.status:
            for approval in snapshot.approvals:
                if approval["id"] not in self._approvals:
                    title = format_approval(approval["tool"])
                    alerts.append(Alert(title, _("Click to review it."), approval["id"]))
            self._approvals = {approval["id"] for approval in snapshot.approvals}
        return alerts
