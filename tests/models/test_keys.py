"""A key goes only to its own provider, or to a server whose role names it."""

import pytest

from tau_core.config.schema import RoleConfig
from tau_core.errors import ConfigError
from tau_core.models import PROVIDERS
from tau_core.models.adapter import withheld_key
from tau_core.models.base import ModelError
from tests.models.streams import long_stream, stream_of
from tests.models.wire import KEY, WIRES, whole

USUAL = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "gemini": "GEMINI_API_KEY"}


def build(server, provider, env, **role):
    server.models.append(PROVIDERS[provider](RoleConfig(provider=provider, **role), env))
    return server.models[-1]


@pytest.mark.parametrize("wire", ["chat", "responses", "anthropic", "gemini"])
async def test_another_server_gets_the_usual_key_only_by_name(server, wire):
    provider, path = WIRES[wire]
    env, role = dict.fromkeys(USUAL.values(), KEY), {"base_url": server.url + path}
    server.answer = whole({"error": "Unauthorized"}, 401)
    with pytest.raises(ModelError, match=f'api_key_env = "{USUAL[provider]}"'):
        await server.ask(build(server, provider, env, **role))
    server.answer = stream_of(wire, long_stream(wire, ["Hi"]))
    await server.ask(build(server, provider, env, **role, api_key_env=USUAL[provider]))
    assert [KEY in str(sent.headers) for sent in server.requests] == [False, True]


@pytest.mark.parametrize(
    ("url", "is_sent"),
    [
        (None, True),
        ("https://api.openai.com/v1/chat/completions", True),
        ("https://eu.api.openai.com:443/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://example.com/api.openai.com", False),
    ],
)
def test_the_providers_own_addresses(url, is_sent):
    role, env = RoleConfig(provider="openai", base_url=url), {"OPENAI_API_KEY": KEY}
    assert withheld_key(role, env) == ("" if is_sent else "OPENAI_API_KEY")
    model = PROVIDERS["openai"](role, env)
    assert (KEY in str(model._transport.headers)) == is_sent


@pytest.mark.parametrize("name", ["openai", "anthropic"])
async def test_an_address_in_an_sdks_variable_gets_no_key(server, monkeypatch, name):
    monkeypatch.setenv(f"{name.upper()}_BASE_URL", server.url)
    server.answer = whole({}, 400)
    with pytest.raises(ConfigError, match=f'api_key_env = "{USUAL[name]}"'):
        await server.ask(build(server, "pydantic-ai", {USUAL[name]: KEY}, model_id=f"{name}:m"))
    assert not server.requests


@pytest.mark.parametrize("name", ["openai", "anthropic", "mistral"])
async def test_an_sdk_takes_no_key_along_a_redirect(server, name):
    server.answer = whole({}, 307, {"Location": server.url.replace("127.0.0.1", "localhost")})
    role = {"model_id": f"{name}:m", "base_url": server.url, "api_key_env": "K"}
    with pytest.raises(ModelError):
        await server.ask(build(server, "pydantic-ai", {"K": KEY}, **role))
    assert {sent.headers["Host"][:3] for sent in server.requests if KEY in str(sent.headers)} == {
        "127"
    }


async def test_a_key_for_several_workspaces(server):
    said = "anthropic-workspace-id is required when authenticating with an identity-linked API key"
    server.answer = whole({"error": {"type": "invalid_request_error", "message": said}}, 400)
    for more in ({}, {"ANTHROPIC_WORKSPACE_ID": "wrkspc_1"}):
        model = build(server, "anthropic", {"K": KEY} | more, base_url=server.url, api_key_env="K")
        with pytest.raises(ModelError, match="ANTHROPIC_WORKSPACE_ID") as caught:
            await server.ask(model)
        assert type(caught.value) is ModelError  # a rejected request would cost the turn
    assert [s.headers.get("anthropic-workspace-id") for s in server.requests] == [None, "wrkspc_1"]
