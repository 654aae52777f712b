import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest

from tau_core import Config
from tau_core.config.schema import RoleConfig
from tau_core.messages import Usage
from tau_core.models import listing
from tau_core.models.prices import CAUTIOUS, FREE, tariff_of
from tau_core.models.window import DEFAULT_WINDOW, context_window, learn_window


async def tariff(provider="openai", **role):
    return await tariff_of(RoleConfig(provider=provider, **role), Config.load())


@pytest.mark.parametrize(
    ("role", "seller", "model_id"),
    [
        ({}, "openai", "gpt-6.2-sol"),
        ({"provider": "bedrock"}, "aws", "global.anthropic.claude-sonnet-5-6"),
        ({"provider": "deepseek"}, "deepseek", "deepseek-flash"),
        ({"base_url": "https://api.groq.com/openai/v1"}, "groq", "openai/gpt-oss-120b"),
        ({"base_url": "http://127.0.0.1:4000/v1"}, "anthropic", "claude-sonnet-5-6"),
    ],
)
async def test_a_listed_model_costs_what_the_list_says(role, seller, model_id):
    found = await tariff(**role, model_id=model_id)
    for cached in (5_000, 400_000):  # the second is past OpenAI's step
        theirs = genai_prices.Usage(
            input_tokens=1500 + cached,
            output_tokens=300,
            cache_read_tokens=cached,
            cache_write_tokens=500,
        )
        expected = genai_prices.calc_price(theirs, model_id, provider_id=seller).total_price
        assert found.cost(Usage(1000, 300, cached, 500)) == pytest.approx(float(expected))


async def test_a_price_may_follow_the_time_of_day():
    found = await listing.look_up(RoleConfig(provider="deepseek", model_id="deepseek-flash"))
    usage = genai_prices.Usage(input_tokens=1_000_000)
    for hour in range(24):
        at = datetime(*found.day.timetuple()[:3], hour, 45, tzinfo=UTC)
        price = genai_prices.calc_price(
            usage, "deepseek-flash", provider_id="deepseek", genai_request_timestamp=at
        )
        assert found.tiers_at(at)[0][1]["input"] == float(price.total_price)


@pytest.mark.parametrize(
    "host", ["127.0.0.1:1", "localhost", "[::1]", "192.168.1.9", "10.0.0.2", "gpu", "mac.local"]
)
async def test_a_nearby_model_is_free_without_a_look_at_the_list(host, monkeypatch):
    monkeypatch.delattr(subprocess, "check_output")
    assert await tariff(model_id="gpt-oss-20b", base_url=f"http://{host}/v1") is FREE


@pytest.mark.parametrize("provider", ["fake", "ollama", "llamacpp"])
async def test_local_providers_are_free(provider):
    assert await tariff(provider) is FREE


@pytest.mark.parametrize(
    "model_id",
    [
        "GPT-4o",
        "openai/gpt-4o",
        "anthropic/claude-sonnet-5.6",
        "global.anthropic.claude-sonnet-5-6",
        "",
    ],
)
async def test_a_hosted_model_behind_a_nearby_proxy_is_not_free(model_id):
    found = await tariff(model_id=model_id, base_url="http://127.0.0.1:1/v1")
    assert (found.source, found.is_free) == ("listed", False)


@pytest.mark.parametrize("url", [None, "https://localhost.example.com/v1", "http://134744072/v1"])
async def test_an_unknown_model_elsewhere_is_counted_high(url):
    assert await tariff(model_id="unheard-of", base_url=url) is CAUTIOUS


async def test_a_broken_list_is_not_taken_for_free(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/python")
    assert await tariff(model_id="gpt-4o") is CAUTIOUS


@pytest.mark.parametrize("provider", ["ollama", "anthropic"])
async def test_a_configured_price_always_counts(home, provider):
    prices = '"gemma4" = {input = 2, output = 4}\n"claude-sonnet-5-6" = {input = 2, output = 4}'
    (home / "tau.toml").write_text(f"[models.prices]\n{prices}")
    assert (await tariff(provider)).cost(Usage(10**6, 10**6, 10**6, 10**6)) == 10


@pytest.mark.parametrize(
    ("role", "window"),
    [
        ({"provider": "openai"}, 1_050_000),
        ({"provider": "openai", "context_window": 9000}, 9000),
        ({"provider": "openai", "model_id": "unheard-of"}, DEFAULT_WINDOW),
        ({"provider": "ollama"}, 32_768),
    ],
)
async def test_the_window_is_the_models_if_known(role, window):
    await learn_window(RoleConfig(**role))
    assert context_window(RoleConfig(**role)) == window
