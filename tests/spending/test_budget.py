"""The meter on a real journal, against a stand-in server."""

import asyncio
import contextlib
from dataclasses import replace
from datetime import datetime

import pytest
import tomli_w

from hub.journal import Journal
from hub.spending.budget import Budget, CapReached
from hub.spending.days import KEPT_DAYS, read_days
from tau_core import Config
from tau_core.errors import StorageError
from tau_core.messages import AssistantMessage, Text, Usage
from tau_core.models import resolve_model
from tau_core.models.base import ModelError, ModelRequest
from tau_core.models.constrained import complete
from tau_core.models.roles import RoleModels
from tests.models.wire import user
from tests.support.model_server import Cut, Refusal
from tests.support.waiting import until

REQUEST = ModelRequest("", [user("four" * 996)])  # 1,000 tokens


class Reporting:
    """A model that reports the given usage."""

    def __init__(self, usage):
        self.usage = usage
        self.at_once = self.most_at_once = 0

    async def complete(self, request, on_delta):
        self.at_once += 1
        self.most_at_once = max(self.most_at_once, self.at_once)
        await asyncio.sleep(0.005)
        self.at_once -= 1
        return AssistantMessage((Text("word" * 96),), usage=self.usage)


class Endless:
    async def complete(self, request, on_delta):
        await asyncio.sleep(0)
        usage = Usage(1000, request.max_output_tokens or 384_000)
        return AssistantMessage((Text("and so on"),), "length", usage)


class Bench:
    def __init__(self, home, url, stack):
        self.role = {"provider": "openai", "model_id": "m", "base_url": url}
        self.now = datetime.fromisoformat("2030-06-01T23:59+09:00").timestamp()
        self._home, self._stack = home, stack

    async def open(self, cap=1, **price):
        models = {"roles": {"brain": self.role}, "prices": {"m": price} if price else {}}
        settings = {
            "models": models,
            "budget": {"daily_usd": cap},
            "ui": {"timezone": "Asia/Tokyo"},
        }
        (self._home / "tau.toml").write_text(tomli_w.dumps(settings))
        self.config = Config.load()
        self.journal = Journal(self.config.home)
        self.budget = Budget(self.config, self.journal, lambda: self.now)
        self.served = resolve_model(self.config)
        for part in (self.journal, self.budget, self.served):
            self._stack.push_async_callback(part.close)

    async def call(self, model=None, request=REQUEST):
        role = self.config.role()
        return await self.budget.measure(role, model or self.served, request, lambda *_: None)

    async def stored(self):
        await self.budget.close()
        return await read_days(self.journal)

    async def tally(self):
        return (await self.stored())["2030-06-01"].models["openai/m"]


@pytest.fixture
async def bench(home, model, no_task_left_behind):
    async with contextlib.AsyncExitStack() as stack:
        yield Bench(home, model.url, stack)


async def test_each_kind_of_token_has_its_price(bench):
    await bench.open(input=3, output=15, cache_read=0.3, cache_write=3.75)
    await bench.call(Reporting(Usage(1000, 100, 20_000, 2000)))
    tally = await bench.tally()
    assert tally.usd == pytest.approx(0.003 + 0.0015 + 0.006 + 0.0075)
    assert (tally.calls, tally.estimated_calls, tally.cache_read) == (1, 0, 20_000)


@pytest.mark.parametrize("usage", [Usage(), Usage(-5000, -1), Usage(input=1000), Usage(output=100)])
async def test_missing_usage_is_estimated(bench, usage):
    await bench.open(input=100, output=1000)
    reply = await bench.call(Reporting(usage))
    assert (reply.usage, reply.usd) == (Usage(1000, 100), pytest.approx(0.2))
    tally = await bench.tally()
    assert (tally.input, tally.output, tally.estimated_calls) == (1000, 100, 1)
    assert tally.usd == pytest.approx(0.2)


async def test_parallel_calls_stop_at_the_cap(bench):
    bench.role["max_output_tokens"] = 100
    await bench.open(input=50, output=400)  # 9 cents a call
    model = Reporting(Usage(1000, 100))
    outcomes = await asyncio.gather(*(bench.call(model) for _ in range(50)), return_exceptions=True)
    refusals = [str(outcome) for outcome in outcomes if isinstance(outcome, CapReached)]
    assert (len(refusals), len(set(refusals))) == (39, 1)
    assert (await bench.tally()).usd == pytest.approx(0.99)
    assert model.most_at_once > 1


async def test_a_worst_case_above_the_cap_makes_calls_wait_and_refuses_none(bench):
    await bench.open(input=1, output=100)  # the longest reply would cost $3.20
    model = Reporting(Usage(1000, 100))
    await asyncio.gather(*(bench.call(model) for _ in range(20)))
    assert model.most_at_once == 1
    assert (await bench.tally()).usd == pytest.approx(0.22)


@pytest.mark.parametrize(
    ("cap", "own_limit", "sent"),
    [
        (500, None, None),
        (5, None, 32_000),
        (1, None, 8192),
        (1, 30_000, 19_800),
        (1, 500, 500),
        (0.11, None, 2000),
    ],
)
async def test_a_reply_is_limited_to_what_is_left(bench, model, cap, own_limit, sent):
    bench.role |= {"max_output_tokens": own_limit} if own_limit else {}
    await bench.open(cap, input=10, output=50)
    await bench.call()
    assert model.requests[0].body.get("max_tokens") == pytest.approx(sent, abs=1)


@pytest.mark.parametrize(("own_limit", "sent"), [(None, 300), (200, 200), (400, 300)])
async def test_the_callers_limit_counts_if_it_is_lower(bench, model, own_limit, sent):
    bench.role |= {"max_output_tokens": own_limit} if own_limit else {}
    await bench.open(input=10, output=50)
    await bench.call(request=replace(REQUEST, max_output_tokens=300))
    assert model.requests[0].body["max_tokens"] == sent


@pytest.mark.parametrize(
    ("complaint", "next_time"),
    [("max_tokens is too large", None), ("The maximum context length is 8192 tokens", 32_000)],
)
async def test_a_server_with_a_lower_limit_is_left_to_it(bench, model, complaint, next_time):
    await bench.open(5, input=10, output=50)
    model.script = [Refusal(400, complaint)]
    await bench.call()
    await bench.call()
    assert [sent.body.get("max_tokens") for sent in model.requests] == [32_000, None, next_time]
    assert (await bench.tally()).calls == 2


@pytest.mark.parametrize("cap", [2, 5, 250])
async def test_replies_of_any_length_stay_under_the_cap(bench, cap):
    await bench.open(cap, input=10, output=50)
    await asyncio.gather(*(bench.call(Endless()) for _ in range(150)), return_exceptions=True)
    assert cap * 0.7 < (await bench.tally()).usd <= cap


async def test_a_fan_out_stops_at_the_cap_and_lets_a_turn_go_first(bench):
    await bench.open(input=50, output=400)  # 9 cents a call
    model = Reporting(Usage(1000, 100))
    models = RoleModels(bench.config, model, bench.budget)
    prompt, form = REQUEST.messages[0].text, {"choices": ["word" * 96], "max_tokens": 100}
    calls = (complete(models, prompt, **form) for _ in range(200))
    fan_out = asyncio.gather(*calls, return_exceptions=True)
    assert (await asyncio.create_task(bench.call(model))).text
    assert {type(outcome) for outcome in await fan_out} == {str, CapReached}
    assert (await bench.tally()).usd == pytest.approx(0.99)


async def test_endless_replies_in_parallel_stay_under_the_cap(bench):
    await bench.open(0.25, input=10, output=50)
    calls = (bench.call(Endless()) for _ in range(5))
    first, *others = await asyncio.gather(*calls, return_exceptions=True)
    assert {type(other) for other in others} == {CapReached}
    assert first.stop_reason == "cap"
    assert 0.249 < (await bench.tally()).usd <= 0.25


async def test_a_refused_request_is_free_and_a_cut_answer_is_not(bench, model):
    await bench.open(input=100, output=100)
    model.script = [Refusal(500), Refusal(429), Refusal(400), Cut(""), Cut("word" * 500)]
    for _ in range(5):
        with pytest.raises(ModelError):
            await bench.call()
    tally = await bench.tally()
    assert (tally.calls, tally.estimated_calls, tally.input, tally.output) == (2, 2, 2000, 700)


async def test_a_stopped_call_counts_and_one_stopped_in_line_does_not(bench, model):
    await bench.open(input=100, output=100)
    model.gate.clear()
    calls = [asyncio.create_task(bench.call()) for _ in range(3)]
    await until(lambda: model.in_flight)
    for call in reversed(calls):
        call.cancel()
    await asyncio.wait(calls)
    assert (await bench.tally()).usd == pytest.approx(0.12)
    model.gate.set()
    assert (await bench.call()).text


async def test_the_day_is_the_owners(bench):
    await bench.open(input=600, output=0)
    model = Reporting(Usage(1000, 1))
    await bench.call(model)
    with pytest.raises(CapReached):
        await bench.call(model)
    bench.now += 120
    await bench.call(model)
    days = await bench.stored()
    assert {date: day.usd for date, day in days.items()} == {"2030-06-01": 0.6, "2030-06-02": 0.6}


async def test_a_free_call_is_counted_and_needs_neither_cap_nor_disk(bench, home):
    await bench.open(cap=0)
    (home / "data/tau.db").mkdir(parents=True)
    await bench.call(Reporting(Usage(7, 3)))
    (home / "data/tau.db").rmdir()
    tally = await bench.tally()
    assert (tally.calls, tally.input, tally.usd, tally.price) == (1, 7, 0, "local")


async def test_a_paid_call_that_cannot_be_booked_is_not_made(bench, model, home):
    await bench.open(input=1, output=1)
    (home / "data/tau.db").mkdir(parents=True)
    with pytest.raises(StorageError):
        await bench.call()
    (home / "data/tau.db").rmdir()
    assert not model.requests
    assert (await bench.tally()).usd == 0


async def test_old_days_are_dropped(bench):
    await bench.open()
    for _ in range(KEPT_DAYS + 3):
        await bench.call()
        bench.now += 86_400
    days = await bench.stored()
    assert (len(days), min(days)) == (KEPT_DAYS, "2030-06-04")
