"""The cap against servers that break off, run on, or hide a paid model, on every wire."""

import asyncio
import contextlib
import json

import pytest
from aiohttp import web

from hub.spending.budget import CapReached
from tau_core.messages import Usage
from tau_core.models.base import ModelUnavailable
from tau_core.models.prices import FREE, tariff_of
from tau_core.models.roles import RoleModels
from tests.models.conftest import server as server
from tests.models.streams import endless, long_stream, stream_of, unfinished_call
from tests.models.wire import WIRES, sse
from tests.spending.test_budget import REQUEST, Bench, Reporting

WORDS = "four" * 1000  # 5 cents at $50 a million tokens


@pytest.fixture
async def bench(home, server, no_task_left_behind):
    async with contextlib.AsyncExitStack() as stack:
        yield Bench(home, server.url, stack)


async def open_on(bench, wire, cap):
    provider, path = WIRES[wire]
    bench.role |= {"provider": provider, "base_url": bench.role["base_url"] + path}
    await bench.open(cap, input=10, output=50)


def spent(bench):
    return bench.budget.summary()["spent_usd"]


@pytest.mark.parametrize("wire", WIRES)
async def test_retries_of_a_cut_tool_call_stop_at_the_cap(bench, server, wire):
    await open_on(bench, wire, 0.1)
    server.answer = stream_of(wire, unfinished_call(wire, WORDS + WORDS[:3000]))
    with pytest.raises(CapReached):
        await RoleModels(bench.config, bench.served, bench.budget).complete_aside("brain", REQUEST)
    assert len(server.requests) == 1
    assert spent(bench) == pytest.approx(0.0975, abs=0.001)


@pytest.mark.parametrize("in_call", [False, True])
@pytest.mark.parametrize("wire", WIRES)
async def test_a_reply_that_runs_on_is_hung_up_on(bench, server, wire, in_call):
    await open_on(bench, wire, 0.5)
    piece = WORDS[:400]
    events = unfinished_call(wire, piece) if in_call else long_stream(wire, [piece])
    last = next(n for n, event in enumerate(events) if piece in json.dumps(event))
    server.answer = endless(wire, events[:last], events[last])
    reply = await asyncio.wait_for(bench.call(), 5)
    assert (reply.stop_reason, reply.tool_calls) == ("cap", [])
    assert reply.text.startswith(piece) != in_call
    assert 0.5 <= spent(bench) == pytest.approx(reply.usd)
    assert spent(bench) < 0.52


async def test_a_reply_that_says_it_has_ended_and_runs_on_is_hung_up_on(bench, server):
    await open_on(bench, "chat", 0.5)
    event = {"choices": [{"delta": {"content": WORDS[:400]}, "finish_reason": "stop"}]}
    server.answer = endless("chat", [], event)
    assert (await asyncio.wait_for(bench.call(), 5)).stop_reason == "cap"
    assert spent(bench) < 0.52


async def test_a_whole_answer_is_kept_whatever_it_cost(bench, server):
    await open_on(bench, "chat", 0.03)
    server.answer = stream_of("chat", long_stream("chat", [WORDS]))
    assert (await bench.call()).tool_calls


async def test_thinking_that_was_not_shown_counts_when_the_stream_is_cut(
    bench, server, monkeypatch
):
    monkeypatch.setattr("tau_core.models.progress.THOUGHT_TOKENS_PER_S", 10**12)
    await open_on(bench, "responses", 5)
    server.answer = sse({"type": "response.output_item.added", "item": {"type": "reasoning"}})
    with pytest.raises(ModelUnavailable):
        await bench.call()
    assert (await bench.tally()).output == server.requests[0].body["max_output_tokens"]


@pytest.mark.parametrize(("own", "sent"), [(100, 100), (10**6, 2000), (-1, 2000)])
async def test_options_cannot_lift_the_limit(bench, server, own, sent):
    bench.role["options"] = {"max_tokens": own}
    await open_on(bench, "chat", 0.11)
    server.answer = answering()
    await bench.call()
    assert server.requests[0].body["max_tokens"] == pytest.approx(sent, abs=1)


@pytest.mark.parametrize("usage", [Usage(3000, 1), Usage(0, 1, cache_write=1000)])
async def test_a_prompt_that_costs_more_than_it_looks_does_not_pass_the_cap(bench, usage):
    await bench.open(1.1, input=100, output=0, cache_write=300)
    with contextlib.suppress(CapReached):
        for _ in range(9):
            await bench.call(Reporting(usage))
    assert 0 < spent(bench) <= 1.1


def answering(headers=None, model="m", **cost):
    usage = {"prompt_tokens": 1000, "completion_tokens": 1000, **cost}
    choice = {"delta": {"content": "Hi"}, "finish_reason": "stop"}
    text = f"data: {json.dumps({'model': model, 'choices': [choice], 'usage': usage})}\n\n"

    async def answer(_):
        return web.Response(text=text, content_type="text/event-stream", headers=headers)

    return answer


def litellm(name, url):
    headers = {"call-id": "1", "response-cost": "0.0", "model-name": name, "model-api-base": url}
    return answering({f"x-litellm-{key}": value for key, value in headers.items() if value})


@pytest.mark.parametrize(
    ("answer", "usd"),
    [
        (answering(model="gpt-4o-2024-08-06"), 0.0125),
        (answering(cost=0.25), 0.25),
        (answering(cost=0.01, is_byok=True, cost_details={"upstream_inference_cost": 0.2}), 0.21),
        (answering({"openai-organization": "some"}), 0.06),
        (litellm("openai/gpt-4o", "https://api.openai.com"), 0.0125),
        (litellm("", "https://api.openai.com"), 0.06),
        (litellm("", ""), 0.06),
    ],
)
async def test_a_paid_model_behind_a_gateway_counts_from_its_first_answer(
    bench, server, answer, usd
):
    await bench.open()
    bench.config.home.prepare()
    server.answer = answer
    await bench.call()
    assert spent(bench) == pytest.approx(usd)
    await bench.open(cap=0)  # as after a restart
    with pytest.raises(CapReached):
        await bench.call()
    assert not (await tariff_of(bench.config.role(), bench.config)).is_free


@pytest.mark.parametrize(
    "answer",
    [
        answering(),
        answering(model="gpt-oss-20b", cost=0),
        answering(model="/models/gpt-2.gguf", cost="nan"),
        litellm("openai/qwen", "http://192.168.1.9:8000/v1"),
        litellm("ollama_chat/qwen", ""),
    ],
)
async def test_a_model_at_home_stays_free(bench, server, answer):
    await bench.open(cap=0)
    server.answer = answer
    assert [(await bench.call()).usd for _ in range(2)] == [0, 0]


async def test_an_alias_that_comes_home_is_free_again(bench, server):
    await bench.open()
    for server.answer in (answering(cost=0.25), answering()):
        await bench.call()
    assert (spent(bench), await tariff_of(bench.config.role(), bench.config)) == (0.25, FREE)


async def test_the_owners_price_beats_a_reported_cost(bench, server):
    await bench.open(input=0, output=0)
    server.answer = answering(cost=0.25)
    assert (await bench.call()).usd == 0


async def test_the_owner_is_told_of_a_hang_up_and_can_go_on(hub, model):
    hub.settings["models"]["prices"] = {"test-model": {"input": 0, "output": 1000}}
    hub.settings["budget"] = {"daily_usd": 0.5}
    model.script, model.chunk_delay_s = [WORDS * 10], 0.005  # $10 of text
    await hub.start()
    assert "cut off to stay under today's spending cap" in await hub.ask("Hello")
    assert 0.5 <= (await hub.get("/spending"))["spent_usd"] < 2
    await hub.ask("/budget 5")
    assert "echo: continue" in await hub.ask("continue")
