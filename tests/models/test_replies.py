"""What holds for the stream of every wire."""

import asyncio
import copy

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tau_core.messages import Usage
from tau_core.models.base import ModelError
from tau_core.models.checked import CheckedModel
from tests.models.streams import long_stream, stream_of
from tests.models.wire import WIRES, ndjson, sse

JUNK = st.sampled_from([None, True, -1, 1.5, 10**30, "", "x", [], [None], [{}], {}, {"a": 1}])


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@pytest.mark.parametrize("wire", WIRES)
async def test_a_megabyte_in_small_pieces(server, wire):
    pieces = [f"{number:>255}é" for number in range(4096)]
    server.answer = stream_of(wire, long_stream(wire, pieces))
    assert (await server.ask(server.model(wire))).text == "".join(pieces)
    assert server.streamed("text") == pieces


@pytest.mark.parametrize("wire", WIRES)
@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
async def test_a_damaged_event_gives_a_sound_reply_or_a_model_error(server, wire, data):
    events = copy.deepcopy(long_stream(wire, ["a", "b"]))
    for _ in range(data.draw(st.integers(1, 3))):
        options = places(events)
        holder, key = options[data.draw(st.integers(0, len(options) - 1))]
        holder[key] = copy.deepcopy(data.draw(JUNK))
    server.answer = stream_of(wire, events)
    model = server.models[0] if server.models else server.model(wire)
    [outcome] = await asyncio.gather(server.ask(CheckedModel(model, wire)), return_exceptions=True)
    if isinstance(outcome, ModelError):
        assert str(outcome).startswith("127.0.0.1")
    else:
        assert outcome.usage.total >= 0


async def test_a_count_that_no_number_holds(server):
    server.answer = sse('{"usage": {"prompt_tokens": 1e999}}')
    with pytest.raises(ModelError, match="unreadable"):
        await server.ask(server.model("chat"))


@pytest.mark.parametrize("reason", ["refusal", "schema_enforcement_failed"])
async def test_the_calls_of_a_refused_reply_are_dropped(server, reason):
    events = long_stream("anthropic", ["Well"])
    events[-2]["delta"]["stop_reason"] = reason
    server.answer = sse(*events)
    reply = await server.ask(server.model("anthropic"))
    assert (reply.text, reply.tool_calls, reply.stop_reason) == ("Well", [], "refusal")


@pytest.mark.parametrize(
    ("wire", "event", "stop_reason"),
    [
        ("gemini", {"candidates": [{"finishReason": "CONTINUATION"}]}, "length"),
        ("chat", {"choices": [{"finish_reason": "model_length"}]}, "length"),
        ("chat", {"choices": [{"finish_reason": "model_context_window_exceeded"}]}, "length"),
        ("chat", {"choices": [{"finish_reason": "sensitive"}]}, "refusal"),
    ],
)
async def test_rarer_stop_reasons_on_an_empty_reply(server, wire, event, stop_reason):
    server.answer = sse(event)
    reply = await server.ask(server.model(wire))
    assert (reply.content, reply.stop_reason) == ((), stop_reason)


async def test_mistrals_content_in_parts(server):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    contents = [[thought], [thought, {"type": "text", "text": "Hel"}], "lo."]
    server.answer = sse(*({"choices": [{"delta": {"content": c}}]} for c in contents), "[DONE]")
    reply = await server.ask(server.model("chat"))
    assert [(b.type, b.text) for b in reply.content] == [("thinking", "Hm.Hm."), ("text", "Hello.")]


async def test_ollamas_cached_tokens(server):
    counts = {"prompt_eval_count": 12, "prompt_eval_cached_count": 5, "eval_count": 3}
    server.answer = ndjson({"done": True, **counts})
    assert (await server.ask(server.model("ollama"))).usage == Usage(7, 3, 5)
