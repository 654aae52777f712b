"""/usage and /budget."""

import re

from hub.slash import Invocation, SlashCommand
from hub.spending.budget import Budget
from hub.spending.report import overview
from hub.wording.spending import Spending, dollars
from tau_core.config import Config
from tau_core.errors import TauError
from tau_core.language import _

_AMOUNT = re.compile(r"\$?\s*(\d{1,6}(?:\.\d{1,6})?|\.\d{1,6})\s*(?:\$|usd)?", re.IGNORECASE)


def spending_commands(config: Config, budget: Budget) -> list[SlashCommand]:
    async def usage(call: Invocation) -> Spending:
        return overview(budget.summary())

    async def cap(call: Invocation) -> str:
        if call.argument:
            if not (amount := _AMOUNT.fullmatch(call.argument)):
                raise TauError(_("Give today's cap in dollars, as in /budget 10 or /budget 7.50."))
            await budget.set_cap_for_today(float(amount[1]))
        today = budget.summary()
        return _(
            "Today's cap is {cap}, and {spent} is spent. Every day starts with {usual}, "
            "the daily_usd under [budget] in tau.toml.",
            cap=dollars(today["cap_usd"]),
            spent=dollars(today["spent_usd"]),
            usual=dollars(config.budget.daily_usd),
        )

    about_cap = _("Show today's spending cap, or set it: /budget 10")
    return [
        SlashCommand("usage", _("Show the tokens and money spent"), usage),
        SlashCommand("budget", about_cap, cap, owner_only=True),
    ]
