"""Bedrock and Mistral through their real SDKs, against a stand-in server."""

import asyncio
import json
import struct
import sys
import zlib

import pytest
from aiohttp import web

from tau_core import Config, ConfigError
from tau_core.config.schema import RoleConfig
from tau_core.messages import Usage
from tau_core.models import resolve_model, transport
from tau_core.models.base import (
    ContextOverflow,
    ModelError,
    ModelRequest,
    ModelUnavailable,
    RequestRejected,
)
from tau_core.models.progress import Progress
from tests.models.streams import endless
from tests.models.wire import KEY, SCHEMA, next_request, sse, user, whole

AWS_KEYS = "AWS_ACCESS_KEY_ID=AKIDUMMY\nAWS_SECRET_ACCESS_KEY=dummy-secret\nAWS_REGION=eu-west-3"


@pytest.fixture(autouse=True)
def aws_files(tmp_path, monkeypatch):
    """Dummy credentials end the chain early, whatever a test gives or leaves out."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    files = {
        "AWS_CONFIG_FILE": "[profile work]\nregion = ap-south-1",
        "AWS_SHARED_CREDENTIALS_FILE": "".join(
            f"[{name}]\naws_access_key_id = AKI{name}\naws_secret_access_key = dummy\n"
            for name in ("default", "work")
        ),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        monkeypatch.setenv(name, str(tmp_path / name))


@pytest.fixture
def connect(server, home):
    def build(env=AWS_KEYS, provider="bedrock", **role):
        (home / ".env").write_text(env)
        settings = RoleConfig(provider=provider, base_url=server.url, **role)
        server.models.append(resolve_model(Config.load(), settings))
        return server.models[-1]

    return build


def frame(kind, payload):
    """One message of AWS's binary event stream."""
    fields = {":message-type": "event", ":event-type": kind}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def converse(*events):
    async def answer(_):
        body = b"".join(frame(*event) for event in events)
        return web.Response(body=body, content_type="application/vnd.amazon.eventstream")

    return answer


def delta(index, **fields):
    return "contentBlockDelta", {"contentBlockIndex": index, "delta": fields}


def tool_use(index, city):
    start = {"toolUse": {"toolUseId": f"use{index}", "name": "weather"}}
    return [
        ("contentBlockStart", {"contentBlockIndex": index, "start": start}),
        delta(index, toolUse={"input": json.dumps({"city": city})}),
        ("contentBlockStop", {"contentBlockIndex": index}),
    ]


COUNTS = {"inputTokens": 10, "outputTokens": 5, "cacheReadInputTokens": 70, "totalTokens": 85}
STEP = [
    ("messageStart", {"role": "assistant"}),
    delta(0, reasoningContent={"text": "Hm."}),
    delta(0, reasoningContent={"signature": "sealed"}),
    delta(1, text="Let me "),
    delta(1, text="look."),
    *tool_use(2, "Oslo"),
    *tool_use(3, "Atlantis"),
    ("messageStop", {"stopReason": "tool_use"}),
    ("metadata", {"usage": COUNTS, "metrics": {"latencyMs": 1}}),
]


async def test_a_tool_step_on_bedrock(server, connect):
    server.answer, model = converse(*STEP), connect()
    reply = await server.ask(model)
    assert (server.streamed("thinking"), server.streamed("text")) == (["Hm."], ["Let me ", "look."])
    assert [call.arguments for call in reply.tool_calls] == [{"city": "Oslo"}, {"city": "Atlantis"}]
    assert reply.usage == Usage(10, 5, 70)

    await server.ask(model, next_request(reply, "low"))
    sent = server.requests[-1]
    assert sent.path == "/model/global.anthropic.claude-sonnet-5-6/converse-stream"
    assert sent.body["system"][0] == {"text": "Be brief."}
    assert b"cachePoint" in sent.raw
    question, said, *answers = (message["content"] for message in sent.body["messages"])
    assert question[1]["image"]["format"] == "png"
    assert said[0]["reasoningContent"]["reasoningText"] == {"text": "Hm.", "signature": "sealed"}
    assert [block["toolResult"]["toolUseId"] for block in answers[0][:2]] == ["use2", "use3"]


async def test_a_request_can_lower_the_roles_output_limit(server, connect):
    server.answer = converse(*STEP)
    request = ModelRequest("", [user("hi")], max_output_tokens=77)
    await server.ask(connect(max_output_tokens=900), request)
    assert server.requests[0].body["inferenceConfig"]["maxTokens"] == 77


@pytest.mark.parametrize(
    ("model_id", "native"), [("anthropic.claude-sonnet-4-6", True), ("meta.llama3-8b", False)]
)
async def test_a_schema_goes_to_the_models_that_enforce_one(server, connect, model_id, native):
    server.answer = converse(STEP[0], delta(0, text="{}"), *STEP[-2:])
    request = ModelRequest("", [user("hi")], json_schema=SCHEMA)
    assert (await server.ask(connect(model_id=model_id), request)).text == "{}"
    assert ("city" in str(server.requests[0].body.get("outputConfig"))) == native


@pytest.mark.parametrize(
    ("env", "signs"),
    [
        (AWS_KEYS, ["Credential=AKIDUMMY/", "/eu-west-3/"]),
        ("AWS_PROFILE=work", ["Credential=AKIwork/", "/ap-south-1/"]),
        ("", ["Credential=AKIdefault/", "/us-east-1/"]),
    ],
)
async def test_the_aws_chain(server, connect, env, signs):
    server.answer = converse(*STEP)
    await server.ask(connect(env))
    assert all(sign in server.requests[0].headers["Authorization"] for sign in signs)


async def test_a_bearer_token_comes_first_and_never_travels_in_clear(server, connect):
    env = f"{AWS_KEYS}\nAWS_BEARER_TOKEN_BEDROCK={KEY}"
    with pytest.raises(ConfigError, match='api_key_env = "AWS_BEARER_TOKEN_BEDROCK"'):
        await server.ask(connect(env))
    with pytest.raises(ModelError, match="Bearer authorization requires an HTTPS endpoint"):
        await server.ask(connect(env, api_key_env="AWS_BEARER_TOKEN_BEDROCK"))
    assert not server.requests


@pytest.mark.parametrize(
    ("status", "kind", "message", "error"),
    [
        (429, "ThrottlingException", "Too many requests", ModelUnavailable),
        (503, "ServiceUnavailableException", "Later", ModelUnavailable),
        (400, "ValidationException", "Input is too long for requested model.", ContextOverflow),
        (400, "ValidationException", "messages.1 is malformed", RequestRejected),
        (400, "ValidationException", "The provided model identifier is invalid.", ModelError),
        (400, "ServiceQuotaExceededException", "No more", ModelError),
        (403, "AccessDeniedException", "Not for dummy-secret", ModelError),
    ],
)
async def test_failures_keep_their_meaning(server, connect, status, kind, message, error):
    server.answer = whole({"message": message}, status, {"x-amzn-ErrorType": kind})
    with pytest.raises(error) as caught:
        await server.ask(connect())
    assert type(caught.value) is error
    assert "dummy-secret" not in str(caught.value)
    assert len(server.requests) == 1


async def test_a_cut_stream_is_no_answer(server, connect):
    server.answer = converse(*STEP[:5])
    with pytest.raises(ModelUnavailable):
        await server.ask(connect())


async def test_arguments_count_as_they_arrive(server, connect):
    server.answer, progress = converse(STEP[0], *tool_use(0, "four" * 1000)), Progress()
    with pytest.raises(ModelUnavailable):
        await server.ask(connect(), ModelRequest("", [user("hi")], progress=progress))
    assert progress.output_tokens(0) >= 1000


async def test_keep_alive_comments_are_silence(server, connect, monkeypatch):
    monkeypatch.setattr(transport, "SILENCE_S", 0.5)
    server.answer = endless("chat", [], ": alive\n\n")
    model = connect(f"K_KEY={KEY}", "pydantic-ai", model_id="mistral:m", api_key_env="K_KEY")
    with pytest.raises(ModelUnavailable, match="silent"):
        await asyncio.wait_for(server.ask(model), 30)


async def test_a_server_that_is_down_is_worth_another_try(server, connect, closed_port):
    server.url = f"http://127.0.0.1:{closed_port}"
    with pytest.raises(ModelUnavailable):
        await server.ask(connect())


async def test_another_provider_gets_its_own_key_from_the_env_file(server, connect):
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11}
    choice = {"index": 0, "delta": {"content": "Rain."}, "finish_reason": "stop"}
    server.answer = sse({"id": "1", "model": "m", "choices": [choice], "usage": usage}, "[DONE]")
    role = {"env": f"MISTRAL_API_KEY={KEY}", "provider": "pydantic-ai", "model_id": "mistral:m"}
    with pytest.raises(ConfigError, match='api_key_env = "MISTRAL_API_KEY"'):
        await server.ask(connect(**role))
    assert not server.requests
    reply = await server.ask(connect(**role, api_key_env="MISTRAL_API_KEY"))
    assert (reply.text, reply.usage) == ("Rain.", Usage(9, 2))
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("model_id", "cause"), [("m", "provider:model"), ("nope:m", "nope"), ("mistral:m", "MISTRAL_")]
)
async def test_a_wrong_setup_names_its_cause(server, connect, model_id, cause):
    with pytest.raises(ConfigError, match=cause):
        await server.ask(connect("", "pydantic-ai", model_id=model_id))
    assert not server.requests


def test_without_the_extra_it_says_how_to_install_it(connect, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    with pytest.raises(ConfigError, match=r"script/setup providers"):
        connect()
