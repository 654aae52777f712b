"""What a role's model costs."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Literal

from tau_core.config import Config
from tau_core.config.schema import RoleConfig
from tau_core.messages import Usage
from tau_core.models.aliases import Aliases
from tau_core.models.listing import look_up, model_id_of, runs_at_home


@dataclass(frozen=True, slots=True)
class Rates:
    """Dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    @classmethod
    def of(
        cls,
        input: float,
        output: float,
        cache_read: float | None = None,
        cache_write: float | None = None,
    ) -> "Rates":
        """Cached tokens without a rate of their own cost what other input does."""
        read, write = (input if rate is None else rate for rate in (cache_read, cache_write))
        return cls(input, output, read, write)


@dataclass(frozen=True, slots=True)
class Tariff:
    source: Literal["configured", "listed", "local", "cautious"]
    rates: Rates
    long_prompts: Sequence[tuple[int, Rates]] = ()  # the rates past so many tokens, in order

    @property
    def is_free(self) -> bool:
        return self.rates == FREE.rates and not self.long_prompts

    def cost(self, usage: Usage) -> float:
        rates = self._rates_for(usage.total - usage.output)
        return (
            usage.input * rates.input
            + usage.output * rates.output
            + usage.cache_read * rates.cache_read
            + usage.cache_write * rates.cache_write
        ) / 1_000_000

    def reply_tokens_for(self, usd: float, prompt: int) -> float:
        """How long a reply ``usd`` pays for, besides a prompt that is not cached."""
        rate = self._rates_for(prompt).output
        return (usd - self.cost(self.dearest_prompt(prompt))) * 1e6 / rate if rate else math.inf

    def dearest_prompt(self, tokens: int) -> Usage:
        """Not found in the cache, and written to it where that costs extra."""
        return max(Usage(tokens), Usage(cache_write=tokens), key=self.cost)

    def to_json(self) -> dict[str, object]:
        return {"source": self.source, **asdict(self.rates)}

    def _rates_for(self, prompt: int) -> Rates:
        return [self.rates, *(rates for start, rates in self.long_prompts if prompt > start)][-1]


FREE = Tariff("local", Rates.of(0, 0))
CAUTIOUS = Tariff("cautious", Rates.of(10, 50))

_UNKNOWN_SELLER = "https://seller.invalid"  # at which the maker's price counts


def may_be_gateway(role: RoleConfig, tariff: Tariff) -> bool:
    """Whether the price depends on what the server's answers show."""
    return tariff.source != "configured" and runs_at_home(role)


async def tariff_of(role: RoleConfig, config: Config, aliases: Aliases | None = None) -> Tariff:
    prices = config.models.prices
    if price := prices.get(role.label) or prices.get(model_id_of(role)):
        return Tariff("configured", Rates.of(**dict(price)))
    if runs_at_home(role):
        if not (upstream := await (aliases or Aliases(config.home)).find(role)):
            return FREE
        behind = {"provider": "openai", "model_id": upstream.model_id or role.model_id}
        role = role.model_copy(update=behind | {"base_url": upstream.url or _UNKNOWN_SELLER})
    if tiers := (await look_up(role)).tiers_at(datetime.now(UTC)):
        (_, rates), *dearer = ((start, Rates.of(**rates)) for start, rates in tiers)
        return Tariff("listed", rates, dearer)
    return CAUTIOUS
