"""The proxy and the certificate that ``.env`` names reach every client."""

import socket
import ssl
import sys
from pathlib import Path

import pytest
from aiohttp import web

from hub.services.a2a.transport import client_for
from hub.services.mcp_clients.entries import Remote
from hub.services.mcp_clients.remote import http_transport
from tau_core import Config, ConfigError, tls
from tau_core.cli.checks import examine
from tau_core.config.schema import RoleConfig
from tau_core.home import Home
from tau_core.http import open_client, proxy_for
from tau_core.models import resolve_model
from tau_core.models.base import ModelError, ModelRequest
from tau_core.sdk_network import child_network_variables
from tau_core.secrets import child_environment, is_secret_name, scrub
from tau_core.tls import bundle_file
from tests.models.wire import user
from tests.support.network import HOST, Office, make_certificate


@pytest.fixture
async def office(home, monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    look_up = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Only the proxy knows that name")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    async with Office(home) as network:
        yield network


async def test_the_client_of_models_and_telegram(office):
    office.answer = lambda _: web.Response(text="Hello", headers={"Link": "x" * 34_000})
    async with open_client(office.url, Config.load().env) as client, client.get(office.url) as got:
        assert await got.text() == "Hello"
    assert office.tunnels == [f"{HOST}:443"]


async def test_a2a(office):
    async with client_for(office.url, "", Config.load().env) as client:
        assert (await client.get(office.url)).text == "Hello"


@pytest.mark.parametrize("model_id", ["m", "mistral:m", "cohere:m", "anthropic:m"])
async def test_the_bridges_sdks(office, home, model_id):
    office.answer = lambda _: web.json_response({"message": "Not today"}, status=400)
    with (home / ".env").open("a") as file:
        file.write("MY_KEY=dummy-key-of-mine\nAWS_REGION=eu-west-3\n")
    provider = "pydantic-ai" if ":" in model_id else "bedrock"
    role = RoleConfig(
        provider=provider, model_id=model_id, base_url=office.url, api_key_env="MY_KEY"
    )
    model = resolve_model(Config.load(), role)
    with pytest.raises(ModelError, match="Not today"):
        await model.complete(ModelRequest("", [user("hi")]), lambda *_: None)
    await model.close()
    assert office.tunnels == [f"{HOST}:443"]


async def test_a_remote_mcp_server(office):
    office.answer = lambda _: web.Response(status=418)
    transport = http_transport(Remote(office.url, {}, is_sse=True), Config.load().env)
    with pytest.raises(Exception, match="418"):
        async with transport:
            pass
    assert office.tunnels == [f"{HOST}:443"]


async def test_macos_takes_its_roots_from_the_system(office, monkeypatch):
    import truststore

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(tls, "_context", tls._context.__wrapped__)  # past the cache
    async with open_client(office.url, {}) as client:
        assert type(client.connector._ssl) is truststore.SSLContext
    async with open_client(office.url, Config.load().env) as client, client.get(office.url) as got:
        assert await got.text() == "Hello"


async def test_a_folder_of_certificates_adds_to_the_usual_ones(office, home):
    (home / "roots").mkdir()
    (home / "cert.pem").rename(home / "roots/0123abcd.0")
    (home / ".env").write_text(f"HTTPS_PROXY={office.proxy}\nSSL_CERT_DIR=roots")
    env = Config.load().env
    async with open_client(office.url, env) as client, client.get(office.url) as got:
        assert await got.text() == "Hello"
    assert ssl.create_default_context(cafile=bundle_file(env)).cert_store_stats()["x509"] > 50


def test_another_program_gets_a_proxy_only_if_it_has_no_password(office, home):
    given = child_network_variables(Config.load().env | {"HTTP_PROXY": "http://proxy.test:8"})
    assert (given["http_proxy"], given.get("https_proxy")) == ("http://proxy.test:8", None)
    assert (home / "cert.pem").read_text() in Path(given["NODE_EXTRA_CA_CERTS"]).read_text()


@pytest.mark.parametrize(
    "proxy", ["http://me:pw1@p.test:8", "me:pw2@p.test:8", "http://me:pw3@and/more@p.test"]
)
def test_a_proxys_password_is_a_secret_however_it_is_written(monkeypatch, proxy):
    monkeypatch.setenv("https_proxy", proxy)
    Config.load()
    assert "pw" not in scrub(f"Cannot reach {proxy}/")
    assert "https_proxy" not in child_environment()


@pytest.mark.parametrize("proxy", ["http://me:pw/x@p.test", "http://me:12#pw@p.test", "http://[pw"])
def test_a_garbled_proxy_is_refused_and_not_quoted(proxy):
    with pytest.raises(ConfigError, match="not valid") as refusal:
        proxy_for("https://a.test", {"HTTPS_PROXY": proxy})
    assert "pw" not in str(refusal.value)


def test_a_stale_variable_of_the_shell_breaks_nothing(monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "/gone/cert.pem")
    env = Config.load().env
    assert tls.tls_context(env).verify_mode == ssl.CERT_REQUIRED
    assert bundle_file(env) is None


def test_more_names_of_secrets():
    assert all(map(is_secret_name, ["SMTP_PASS", "GITHUB_PAT", "GPG_PASSPHRASE"]))
    assert not any(map(is_secret_name, ["PATH", "PWD", "PROXY_BYPASS", "pass"]))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("SSL_CERT_FILE=gone.pem", "gone.pem: No such file"),
        ("SSL_CERT_FILE=key.pem", "not in PEM form"),
        ("SSL_CERT_DIR=.", "openssl rehash"),
        ("ALL_PROXY=socks5://p.test", "socks5"),
    ],
)
def test_doctor_names_what_cannot_work(home, monkeypatch, line, cause):
    monkeypatch.delenv(line.partition("=")[0], raising=False)
    make_certificate(home)
    (home / ".env").write_text(line)
    [finding] = [each for each in examine(Home(home)) if each.check == "network"]
    assert finding.status == "failure"
    assert cause in finding.message


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("*.corp.test", "a.corp.test", "acorp.test"),
        (".corp.test", "me:pw@CORP.test:8", "corp.test.example"),
        ("a.test b.test:81", "b.test:81", "b.test:82"),
        ("localhost, 192.168.0.0/16", "192.168.1.5:11434", "192.169.1.5"),
        ("fd00::1,fd01::/16", "[fd00::1]:80", "[fd00::2]"),
    ],
)
def test_no_proxy_as_people_write_it(no_proxy, direct, proxied):
    env = {"ALL_PROXY": "http://proxy.test:1", "NO_PROXY": no_proxy}
    assert proxy_for(f"http://{direct}/", env) is None
    assert proxy_for(f"http://{proxied}/", env) == env["ALL_PROXY"]
