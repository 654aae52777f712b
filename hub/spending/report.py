"""Spending as data: all of it for the API, and the part that ``/usage`` shows."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import date, timedelta

from hub.spending.days import Day
from hub.wording.spending import ModelSpending, Spending, Tokens, dollars, format_tokens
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


def overview(summary: Json) -> Spending:
    def spent_in(days: int) -> float:
        before = str(date.fromisoformat(summary["date"]) - timedelta(days))
        return float(sum(day["usd"] for day in summary["days"] if day["date"] > before))

    return Spending(
        kind="spending",
        spent_usd=summary["spent_usd"],
        cap_usd=summary["cap_usd"],
        models={label: _model_spending(tally) for label, tally in summary["models"].items()},
        last_days_usd={str(days): spent_in(days) for days in PERIODS},
    )


def format_call(model_end: Json) -> str:
    return f"{format_tokens(_tokens(model_end['usage']))}, {dollars(model_end['usd'])}"


def _models(day: Day) -> Json:
    return {label: asdict(tally) for label, tally in day.models.items() if tally.calls}


def _model_spending(tally: Json) -> ModelSpending:
    return ModelSpending(
        usd=tally["usd"],
        calls=tally["calls"],
        estimated_calls=tally["estimated_calls"],
        tokens=_tokens(tally),
        price_known=tally["price"] != CAUTIOUS.source,
    )


def _tokens(usage: Json) -> Tokens:
    prompt = usage["input"] + usage["cache_read"] + usage["cache_write"]
    return Tokens(prompt=prompt, cached=usage["cache_read"], output=usage["output"])
