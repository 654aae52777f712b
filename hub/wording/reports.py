"""The hub's reports as text, the same in a chat and on the command line."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from hub.wording.plain import blanked
from tau_core.language import _

QUOTED_CHARS = 80

LocalTime = Callable[[float], datetime]


def shorten(text: str) -> str:
    said = " ".join(text[: QUOTED_CHARS * 2].split())
    return said if len(said) <= QUOTED_CHARS else f"{said[:QUOTED_CHARS]}…"


def quote(text: str) -> str:
    return repr(shorten(text))


def format_state(state: str) -> str:
    """Of a message, a service or an approval."""
    return {
        "open": _("open"),
        "answered": _("answered"),
        "sending": _("not delivered yet"),
        "undelivered": _("not delivered"),
        "set_aside": _("set aside"),
        "starting": _("starting"),
        "running": _("running"),
        "degraded": _("degraded"),
        "waiting": _("waiting"),
        "not_configured": _("not configured"),
        "failed": _("failed"),
        "stopped": _("stopped"),
        "approved": _("approved"),
        "denied": _("denied"),
        "expired": _("expired"),
        "withdrawn": _("withdrawn"),
    }.get(state, state)


def format_service(name: str, service: dict[str, Any]) -> str:
    reason = f" ({service['reason']})" if service["reason"] else ""
    return f"{name}: {format_state(service['state'])}{reason}"


def format_answers(tool: str) -> tuple[str, str]:
    """To an approval. One without a tool is an extension's question."""
    return (_("Approve"), _("Deny")) if tool else (_("Yes"), _("No"))


def format_story(story: Mapping[str, Any], local_time: LocalTime) -> str:
    began = story["trail"][0]["at"]
    state = format_state(story.get("delivery") or story["state"])
    about = {"id": story["id"], "state": state, "said": quote(story["text"])}
    lines = [_("Message {id} of {date}, {state}: {said}", date=local_time(began).date(), **about)]
    for step in story["trail"]:
        lines.append(f"{local_time(step['at']):%H:%M:%S} +{step['at'] - began:.3f}s {step['text']}")
    if story["state"] == "open" and story["reason"]:
        lines.append(_("It is kept for now: {reason}", reason=story["reason"]))
    return "\n".join(map(blanked, lines))


def format_status(status: dict[str, Any], local_time: LocalTime) -> str:
    kind = _("a temporary hub") + ", " if status["temporary"] else ""
    uptime = _("up for {duration}", duration=_format_duration(status["uptime_s"]))
    lines = [f"tau {status['version']}, {kind}{uptime}"]
    lines += [format_service(name, service) for name, service in status["services"].items()]
    if status["storage_fault"]:
        lines.append(_("Storage: {fault}", fault=status["storage_fault"]))
    if status["approvals_pending"]:
        lines.append(_("Approvals waiting: {count}", count=status["approvals_pending"]))
    if crash := status["last_crash"]:
        noticed = f"{local_time(crash['noticed_at']):%Y-%m-%d %H:%M %Z}"
        lines.append(
            _("Last crash: pid {pid}, noticed {noticed}", pid=crash["pid"], noticed=noticed)
        )
    return "\n".join(lines)


def _format_duration(seconds: float) -> str:
    for unit, length in ((_("d"), 86_400), (_("h"), 3600), (_("min"), 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return _("{seconds:.0f} s", seconds=seconds)
