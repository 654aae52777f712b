import json

import pytest
from openai import AsyncOpenAI
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from tau_core.messages import Usage
from tau_core.models.base import ContextOverflow, ModelError
from tau_core.models.openai import speaks_responses
from tests.models.wire import KEY, PICTURE, SCHEMA, assert_fits, next_request, sse, whole

SUMMARY = [{"type": "summary_text", "text": "Hm"}]
THOUGHT = {"type": "reasoning", "id": "rs", "summary": SUMMARY, "encrypted_content": "sealed"}
PART = {"type": "output_text", "text": "Let me look", "annotations": []}
SAID = {"type": "message", "id": "m", "role": "assistant", "content": [PART], "phase": "commentary"}
CALLS = [
    {"type": "function_call", "call_id": city, "name": "weather", "arguments": arguments}
    for city, arguments in (("a", '{"city":"Oslo"}'), ("b", '{"city":"Mu"}'))
]
RESPONSE = {
    "object": "response",
    "status": "completed",
    "output": [THOUGHT, SAID, *CALLS],
    "usage": {
        "input_tokens": 100,
        "output_tokens": 7,
        "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10},
    },
}


def event(kind, index=0, **fields):
    return {"type": f"response.{kind}", "output_index": index, "content_index": 0, **fields}


ANSWER = sse(
    event("created", response=RESPONSE | {"status": "in_progress", "output": []}),
    event("output_item.added", item=THOUGHT | {"summary": []}),
    event("reasoning_summary_text.delta", delta="Hm", summary_index=0),
    event("output_item.done", item=THOUGHT),
    event("output_item.added", 1, item=SAID | {"content": []}),
    event("content_part.added", 1, part=PART | {"text": ""}),
    event("output_text.delta", 1, delta="Let me ", logprobs=[]),
    event("output_text.delta", 1, delta="look", logprobs=[]),
    event("output_item.done", 1, item=SAID),
    *(
        event(f"output_item.{stage}", index, item=item)
        for index, item in enumerate(CALLS, 2)
        for stage in ("added", "done")
    ),
    event("completed", response=RESPONSE),
)


async def test_a_tool_step_matches_the_sdk(server):
    server.answer = ANSWER
    model = server.model("responses", model_id="m", max_output_tokens=99)
    reply = await server.ask(model)
    assert server.deltas == [("thinking", "Hm"), ("text", "Let me "), ("text", "look")]
    assert reply.usage == Usage(input=30, output=7, cache_read=60, cache_write=10)

    async with AsyncOpenAI(base_url=f"{server.url}/v1", api_key=KEY) as sdk:
        async with sdk.responses.stream(model="m", input="") as stream:
            theirs = await stream.get_final_response()
        assert reply.text == theirs.output_text
        assert [(c.id, c.name, c.arguments) for c in reply.tool_calls] == [
            (c.call_id, c.name, json.loads(c.arguments)) for c in theirs.output[2:]
        ]

        await server.ask(model, next_request(reply, "high"))
        url = f"data:image/png;base64,{PICTURE.data}"
        picture = {"type": "input_image", "image_url": url, "detail": "auto"}
        question, rain, failure = (
            {"type": "input_text", "text": t} for t in ("Weather here?", "Rain", "No such city")
        )
        function = {"name": "weather", "description": "Look at the sky.", "parameters": SCHEMA}
        stream = await sdk.responses.create(
            model="m",
            stream=True,
            store=False,
            include=["reasoning.encrypted_content"],
            max_output_tokens=99,
            reasoning={"effort": "high", "summary": "auto"},
            tools=[{"type": "function", "strict": False, **function}],
            input=[
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": [question, picture]},
                theirs.output[0],
                {"role": "assistant", "content": theirs.output_text, "phase": "commentary"},
                *CALLS,
                {"type": "function_call_output", "call_id": "a", "output": [rain, picture]},
                {"type": "function_call_output", "call_id": "b", "output": [failure]},
            ],
        )
        await stream.close()
    server.assert_last_two_match("Authorization")
    assert_fits(server.requests[-2].body, ResponseCreateParamsStreaming)


async def test_a_server_that_ignores_stream(server):
    model = server.model("responses")
    server.answer = ANSWER
    streamed = await server.ask(model)
    server.answer = whole(RESPONSE)
    assert await server.ask(model) == streamed


async def test_a_call_cut_by_the_limit(server):
    cut = {"output": [CALLS[0] | {"arguments": '{"ci'}]}
    why = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    server.answer = sse(event("incomplete", response=cut | why))
    reply = await server.ask(server.model("responses"))
    assert (reply.tool_calls[0].arguments, reply.stop_reason) == ('{"ci', "length")


async def test_failures_inside_the_stream(server):
    server.answer = sse(event("failed", response={"error": {"code": "context_length_exceeded"}}))
    with pytest.raises(ContextOverflow):
        await server.ask(server.model("responses"))
    server.answer = sse({"type": "error", "code": "insufficient_quota", "message": "Pay."})
    with pytest.raises(ModelError, match="credit or quota"):
        await server.ask(server.model("responses"))


@pytest.mark.parametrize(
    ("base_url", "expected"),
    [
        (None, True),
        ("https://eu.api.openai.com/v1", True),
        ("https://api.openai.com/v1/chat/completions", False),
        ("https://gateway.example/v1", False),
        ("https://gateway.example/v1/responses?version=2", True),
    ],
)
def test_the_url_picks_the_wire(base_url, expected):
    assert speaks_responses(base_url) is expected
