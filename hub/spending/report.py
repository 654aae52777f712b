"""Spending as ``/usage``, ``tau spend`` and ``tau why`` show it."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import date, timedelta

from hub.spending.days import Day
from tau_core.language import _
from tau_core.messages import Json
from tau_core.models.prices import CAUTIOUS

PERIODS = (7, 30)


def summarise(days: Mapping[str, Day], today: str, daily_usd: float) -> Json:
    day = days.get(today) or Day(today)
    return {
        "date": today,
        "cap_usd": day.cap(daily_usd),
        "spent_usd": day.usd,
        "models": _models(day),
        "days": [
            {"date": key, "usd": days[key].usd, "models": _models(days[key])}
            for key in sorted(days, reverse=True)
        ],
    }


def format_spending(summary: Json) -> str:
    lines = [
        _(
            "Today: {spent} of {cap}",
            spent=dollars(summary["spent_usd"]),
            cap=dollars(summary["cap_usd"]),
        )
    ]
    lines += [_tell_model(label, tally) for label, tally in summary["models"].items()]
    for length in PERIODS:
        before = str(date.fromisoformat(summary["date"]) - timedelta(length))
        spent = sum(day["usd"] for day in summary["days"] if day["date"] > before)
        lines.append(_("Last {days} days: {spent}", days=length, spent=dollars(spent)))
    return "\n".join(lines)


def format_call(model_end: Json) -> str:
    return f"{_format_tokens(model_end['usage'])}, {dollars(model_end['usd'])}"


def dollars(amount: float) -> str:
    """A small amount keeps enough digits to be seen."""
    return f"${amount:.4f}" if 0 < amount < 0.1 and round(amount, 2) != amount else f"${amount:.2f}"


def _models(day: Day) -> Json:
    return {label: asdict(tally) for label, tally in day.models.items() if tally.calls}


def _tell_model(label: str, tally: Json) -> str:
    calls = _("1 call") if tally["calls"] == 1 else _("{count:,} calls", count=tally["calls"])
    if tally["estimated_calls"]:
        calls += _(" ({count:,} estimated)", count=tally["estimated_calls"])
    line = f"{label}: {dollars(tally['usd'])}, {calls}, {_format_tokens(tally)}"
    if tally["price"] == CAUTIOUS.source:
        line += _(
            "; price unknown, counted at ${input:g} in and ${output:g} out per million tokens",
            input=CAUTIOUS.rates.input,
            output=CAUTIOUS.rates.output,
        )
    return line


def _format_tokens(usage: Json) -> str:
    prompt = _(
        "{count:,} tokens in", count=usage["input"] + usage["cache_read"] + usage["cache_write"]
    )
    if usage["cache_read"]:
        prompt += _(" ({count:,} cached)", count=usage["cache_read"])
    return _("{prompt}, {count:,} out", prompt=prompt, count=usage["output"])
