"""The events with which each wire sends some pieces of text, a tool call and its usage."""

import asyncio
import json

from aiohttp import web

from tests.models.wire import ndjson, sse

_TOOL_USE = {"type": "tool_use", "id": "c", "name": "f", "input": {}}


def stream_of(wire, events):
    return (ndjson if wire == "ollama" else sse)(*events)


def endless(wire, first, again):
    """Sends the events ``first``, then ``again`` until the client hangs up. Text goes as it is."""

    def frame(event):
        if isinstance(event, str):
            return event.encode()
        return ("{}\n" if wire == "ollama" else "data: {}\n\n").format(json.dumps(event)).encode()

    async def answer(http):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        await response.write(b"".join(map(frame, first)))
        while http.transport and not http.transport.is_closing():
            await response.write(frame(again))
            await asyncio.sleep(0.002)
        return response

    return answer


def unfinished_call(wire, piece):
    """The events of a tool call up to a ``piece`` of its arguments."""
    whole = {"name": "f", "args": {"a": piece}, "arguments": {"a": piece}}
    return {
        "chat": [{"choices": [{"delta": {"tool_calls": [{"function": {"arguments": piece}}]}}]}],
        "responses": [{"type": "response.function_call_arguments.delta", "delta": piece}],
        "anthropic": [
            {"type": "content_block_start", "index": 0, "content_block": _TOOL_USE},
            {"type": "content_block_delta", "index": 0, "delta": {"partial_json": piece}},
        ],
        "gemini": [{"candidates": [{"content": {"parts": [{"functionCall": whole}]}}]}],
        "ollama": [{"message": {"tool_calls": [{"function": whole}]}}],
    }[wire]


def long_stream(wire, pieces):
    return _EVENTS[wire](pieces)


def _chat(pieces):
    calls = [{"index": 0, "id": "c", "function": {"name": "f", "arguments": "{}"}}]
    deltas = [
        {"content": p, "reasoning_details": [{"type": "reasoning.text", "text": p}]} for p in pieces
    ]
    last = {"delta": {"tool_calls": calls}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 5, "prompt_tokens_details": {"cached_tokens": 1}}
    return [*({"choices": [{"delta": d}]} for d in deltas), {"choices": [last], "usage": usage}]


def _responses(pieces):
    said = {"type": "message", "content": [{"type": "output_text", "text": "".join(pieces)}]}
    call = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}
    response = {"output": [said, call], "usage": {"input_tokens": 5}}
    return [
        *({"type": "response.output_text.delta", "output_index": 0, "delta": p} for p in pieces),
        {"type": "response.completed", "response": response},
    ]


def _anthropic(pieces):
    return [
        {"type": "message_start", "message": {"usage": {"input_tokens": 5}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text"}},
        *({"type": "content_block_delta", "index": 0, "delta": {"text": p}} for p in pieces),
        {"type": "content_block_start", "index": 1, "content_block": _TOOL_USE},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
        {"type": "message_stop"},
    ]


def _gemini(pieces):
    call = {"functionCall": {"id": "c", "name": "f", "args": {}}, "thoughtSignature": "s"}
    last = {"content": {"parts": [call]}, "finishReason": "STOP"}
    return [
        *({"candidates": [{"content": {"parts": [{"text": p}]}}]} for p in pieces),
        {"candidates": [last], "usageMetadata": {"candidatesTokenCount": 5}},
    ]


def _ollama(pieces):
    calls = [{"function": {"name": "f", "arguments": {}}}]
    return [
        *({"message": {"content": piece}} for piece in pieces),
        {"message": {"tool_calls": calls}, "done": True, "eval_count": 5},
    ]


_EVENTS = {
    "chat": _chat,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
}
