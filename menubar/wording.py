"""States, times and other people's text, as a menu shows them."""

from datetime import datetime

from hub.wording.plain import blanked
from menubar.state import Mood, Snapshot
from tau_core.language import _
from tau_core.text import clip

LINE_CHARS = 60


def one_line(text: str) -> str:
    """Short, and free of anything that steers a menu: tabs, line breaks, direction marks."""
    return clip(" ".join(blanked(text[: 8 * LINE_CHARS]).split()), LINE_CHARS)


def format_approval(tool: str) -> str:
    """One without a tool is an extension's question."""
    return _("tau asks to run {tool}", tool=one_line(tool)) if tool else _("tau has a question")


def format_mood(snapshot: Snapshot) -> str:
    has_calls = any(approval["tool"] for approval in snapshot.approvals)
    return {
        Mood.DOWN: _("tau is down"),
        Mood.IDLE: _("tau is idle"),
        Mood.THINKING: _("tau is thinking"),
        Mood.APPROVAL: _("tau waits for your approval") if has_calls else format_approval(""),
        Mood.DEGRADED: _("tau needs attention"),
    }[snapshot.mood]


def format_uptime(seconds: float) -> str:
    hours, minutes = divmod(int(seconds // 60), 60)
    days, hours = divmod(hours, 24)
    if days:
        return _("Up for {days} d {hours} h", days=days, hours=hours)
    if hours:
        return _("Up for {hours} h {minutes} min", hours=hours, minutes=minutes)
    return _("Up for {minutes} min", minutes=minutes) if minutes else _("Up for under a minute")


def format_moment(moment: datetime, now: datetime) -> str:
    """On the desktop's clock, which stands beside the menu."""
    moment = moment.astimezone()
    time = f"{moment:%H:%M}"
    return {
        -1: _("yesterday {time}", time=time),
        0: _("today {time}", time=time),
        1: _("tomorrow {time}", time=time),
    }.get((moment.date() - now.astimezone().date()).days, f"{moment:%Y-%m-%d} {time}")


def format_dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:.2f}"
