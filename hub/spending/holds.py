"""How much of the day's money a call holds while it runs, and how long its reply may be."""

from dataclasses import dataclass, replace
from typing import Literal

from hub.spending.days import Charge, Day
from tau_core.config.schema import RoleConfig
from tau_core.models.prices import Tariff

USUAL_REPLY_TOKENS = 200  # until the day's calls say better
LONGEST_REPLY_TOKENS = 32_000  # unless the role sets a limit, or there is money for any length
UNLIMITED_REPLY_TOKENS = 400_000  # the most that a model is taken to write if nothing stops it
UNLIMITED_SHARE = 0.1  # of what is left, which a call may hold in order to go without a limit
ACCEPTED_LIMIT_TOKENS = 8192  # some servers refuse a limit above the model's own
SMALLEST_LIMIT_TOKENS = 16  # OpenAI refuses less
PROMPT_MARGIN = 2  # an estimate from bytes can be this far short

LimitedBy = Literal["caller", "caution", "cap"]  # "caller": the request goes as it came


@dataclass(frozen=True, eq=False)
class Hold:
    likely: Charge
    worst_usd: float
    limit: int  # on the reply's tokens
    limited_by: LimitedBy


def plan_hold(
    day: Day, role: RoleConfig, tariff: Tariff, prompt: int, asked: int | None, left_usd: float
) -> Hold:
    so_far = day.models.get(role.label)
    usual = so_far.output // so_far.calls if so_far and so_far.calls else USUAL_REPLY_TOKENS
    limit, limited_by = _limit(asked, tariff.reply_tokens_for(left_usd, prompt))
    output = min(usual, asked or LONGEST_REPLY_TOKENS)
    likely = replace(tariff.dearest_prompt(prompt), output=output)
    most = prompt * PROMPT_MARGIN
    worst = tariff.cost(replace(tariff.dearest_prompt(most), output=limit))
    return Hold(Charge(likely, tariff.cost(likely), estimated=True), worst, limit, limited_by)


def _limit(asked: int | None, affordable: float) -> tuple[int, LimitedBy]:
    if affordable < (asked or LONGEST_REPLY_TOKENS):
        limit = min(int(affordable), asked or ACCEPTED_LIMIT_TOKENS)
        return max(limit, SMALLEST_LIMIT_TOKENS), "cap"
    if asked or affordable * UNLIMITED_SHARE >= UNLIMITED_REPLY_TOKENS:
        return asked or UNLIMITED_REPLY_TOKENS, "caller"
    return LONGEST_REPLY_TOKENS, "caution"
