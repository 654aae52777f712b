"""Spending as ``/usage``, ``tau spend`` and ``tau why`` show it."""

from typing import Literal, TypedDict

from tau_core.language import _
from tau_core.models.prices import CAUTIOUS


class Tokens(TypedDict):
    prompt: int
    cached: int  # of the prompt
    output: int


class ModelSpending(TypedDict):
    usd: float
    calls: int
    estimated_calls: int
    tokens: Tokens
    price_known: bool


class Spending(TypedDict):
    kind: Literal["spending"]
    spent_usd: float  # today, like the cap and the models
    cap_usd: float
    models: dict[str, ModelSpending]
    last_days_usd: dict[str, float]  # by the number of days


def format_spending(spending: Spending) -> str:
    spent, cap = dollars(spending["spent_usd"]), dollars(spending["cap_usd"])
    lines = [_("Today: {spent} of {cap}", spent=spent, cap=cap)]
    lines += [_format_model(label, model) for label, model in spending["models"].items()]
    for days, usd in spending["last_days_usd"].items():
        lines.append(_("Last {days} days: {spent}", days=days, spent=dollars(usd)))
    return "\n".join(lines)


def format_tokens(tokens: Tokens) -> str:
    prompt = _("{count:,} tokens in", count=tokens["prompt"])
    if tokens["cached"]:
        prompt += _(" ({count:,} cached)", count=tokens["cached"])
    return _("{prompt}, {count:,} out", prompt=prompt, count=tokens["output"])


def dollars(amount: float) -> str:
    """A small amount keeps enough digits to be seen."""
    return f"${amount:.4f}" if 0 < amount < 0.1 and round(amount, 2) != amount else f"${amount:.2f}"


def _format_model(label: str, model: ModelSpending) -> str:
    calls = _("1 call") if model["calls"] == 1 else _("{count:,} calls", count=model["calls"])
    if model["estimated_calls"]:
        calls += _(" ({count:,} estimated)", count=model["estimated_calls"])
    line = f"{label}: {dollars(model['usd'])}, {calls}, {format_tokens(model['tokens'])}"
    if not model["price_known"]:
        line += _(
            "; price unknown, counted at ${input:g} in and ${output:g} out per million tokens",
            input=CAUTIOUS.rates.input,
            output=CAUTIOUS.rates.output,
        )
    return line
