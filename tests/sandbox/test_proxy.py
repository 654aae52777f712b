"""The proxy as it is under Seatbelt: on this machine's loopback, behind a password."""

import asyncio
import contextlib
import os
import socket
import sys
from base64 import b64encode
from dataclasses import replace
from types import SimpleNamespace

import pytest
from aiohttp import web
from yarl import URL

from tau_core.config import Config
from tau_core.errors import TauError
from tau_core.home import Home
from tau_core.sandbox import network
from tau_core.sandbox.plan import Plan
from tau_core.trace import Trace
from tests.support.network import HOST, Office

pytestmark = pytest.mark.usefixtures("no_task_left_behind")


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """Every name leads to this machine. Gives those that were looked up."""
    asked, look_up = [], socket.getaddrinfo

    def getaddrinfo(host, *rest, **options):
        asked.append(host)
        return look_up("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(network, "HAS_NAMESPACES", False)
    return asked


@contextlib.asynccontextmanager
async def command(home, allowed=(), **intercepts):
    """A command's plan, with an owner who says yes to the kinds of subject in ``allowed``."""
    asked, plan = [], Plan(home, intercepts=intercepts)

    async def permit(subject, _why):
        asked.append(subject.kind)
        return subject.kind in allowed

    async def nothing(*_):
        return False

    turn = SimpleNamespace(record=nothing, id="", session=SimpleNamespace(entries_of=lambda _: []))
    turn.root = turn
    (home / "data").mkdir(exist_ok=True)
    context = SimpleNamespace(
        config=Config.load(Home(home)),
        turn=turn,
        key="",
        is_job=False,
        trace=Trace(),
        permit=permit,
        holds=nothing,
    )
    async with network.gateway(context, "", plan):
        yield SimpleNamespace(plan=plan, asked=asked, trace=context.trace)


async def curl(plan, *words):
    return await run(plan, "curl", "-sS", *words)


async def run(plan, *words):
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        *words, env={"PATH": os.defpath} | plan.env, stdout=pipe, stderr=pipe
    )
    return b"".join(await child.communicate()).decode()


@pytest.fixture
async def site(aiohttp_raw_server):
    async def answer(request):
        server.seen.append(request.headers)
        return web.Response(body=await request.content.read() or b"Hello")

    server = await aiohttp_raw_server(answer)
    server.seen, server.url = [], f"http://shop.test:{server.port}"
    return server


async def test_a_name_is_looked_up_once_and_only_after_a_yes(home, site, dns):
    async with command(home) as it:
        assert "has not allowed" in await curl(it.plan, site.url)
    assert (it.asked, dns, it.trace.outside) == (["host"], [], False)
    async with command(home, ["host"]) as it:
        assert "has not allowed" in await curl(it.plan, site.url)
    assert (it.asked, site.seen) == (["host", "private_address"], [])
    dns.clear()
    async with command(home, ["host", "private_address"]) as it:
        assert await curl(it.plan, "-H", "Host: other.test", site.url) == "Hello"
    assert (dns, it.trace.outside) == (["shop.test"], True)
    assert site.seen[0]["Host"] == f"shop.test:{site.port}"
    assert "Proxy-Authorization" not in site.seen[0]


async def test_no_name_leads_to_the_control_port(home, site):
    (home / "tau.toml").write_text(f"[hub]\ncontrol_port = {site.port}\n")
    async with command(home, ["host", "private_address"]) as it:
        for url in (site.url, f"http://[::ffff:127.0.0.1]:{site.port}"):
            assert "control port" in await curl(it.plan, url)
    assert not site.seen


async def test_large_bodies_pass_whole(home, site):
    text = "0123456789" * 300_000
    (home / "body").write_text(text)
    async with command(home, ["host", "private_address"]) as it:
        for way in ([], ["-p"], ["-H", "Transfer-Encoding: chunked"]):
            assert await curl(it.plan, *way, "-d", f"@{home}/body", site.url) == text


async def test_only_its_own_command_can_use_the_port(home, site):
    async with command(home) as it, command(home) as other:
        ours, theirs = (URL(each.plan.env["http_proxy"]) for each in (it, other))
        assert it.plan.ports == [ours.port]
        for proxy in (ours.with_user(None), theirs.with_port(ours.port)):
            assert "another command's" in await curl(it.plan, "-x", str(proxy), site.url)
    assert not it.asked


@pytest.mark.parametrize(
    "line",
    [
        f"CONNECT {'a.' * 130}test:443",
        "CONNECT a`b`.test:443",
        "CONNECT [::1%25say-yes]:443",
        "CONNECT shop.test:99999",
        "CONNECT :443",
        "GET ftp://shop.test/",
        "GET /",
    ],
)
async def test_a_host_that_is_not_valid_asks_nothing(home, line):
    async with command(home) as it:
        proxy = URL(it.plan.env["http_proxy"])
        login = b64encode(f"{proxy.user}:{proxy.password}".encode()).decode()
        reader, writer = await asyncio.open_connection(proxy.host, proxy.port)
        with contextlib.closing(writer):
            writer.write(f"{line} HTTP/1.0\r\nProxy-Authorization: Basic {login}\r\n\r\n".encode())
            assert b"no valid host" in await reader.read()
    assert not it.asked


async def test_the_owners_proxy_cannot_quote_their_password(home, aiohttp_raw_server):
    async def complain(request):
        seen.append(request.headers["Proxy-Authorization"])
        return web.Response(status=503, text=f"Failed: {seen}", headers={"X-Request": seen[0]})

    seen, proxy = [], await aiohttp_raw_server(complain)
    (home / ".env").write_text(f"HTTP_PROXY=http://me:secret@127.0.0.1:{proxy.port}\n")
    (home / "tau.toml").write_text("[component.web_tools]\ntrust_proxy = true\n")
    async with command(home, ["host"]) as it:
        answer = await curl(it.plan, "-i", "http://shop.test/")
        assert "not passed on" in await curl(it.plan, "-X", "TRACE", "http://shop.test/")
    assert seen == [f"Basic {b64encode(b'me:secret').decode()}"]
    assert "503" in answer
    assert "Basic" not in answer


async def test_an_intercepted_host_is_read_and_changed_inside_tls(home, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)

    async def sign(request, send):
        if request.target == "/closed":
            raise TauError("Not that one.")
        response = await send(replace(request, headers=[*request.headers, ("key", "opens")]))
        return replace(response, body=response.body.upper())

    (home / "tau.toml").write_text("[component.web_tools]\ntrust_proxy = true\n")
    async with Office(home) as office, command(home, **{HOST: sign}) as it:
        office.answer = lambda request: web.Response(text=f"it {request.headers['key']}")
        assert await curl(it.plan, office.url) == "IT OPENS"
        fetch = f"import urllib.request as r; print(r.urlopen('{office.url}').read().decode())"
        assert await run(it.plan, sys.executable, "-c", fetch) == "IT OPENS\n"
        assert "Not that one" in await curl(it.plan, f"{office.url}/closed")
        office.answer = lambda _: web.Response(text="x", headers={"Content-Encoding": "gzip"})
        assert "cannot be checked" in await curl(it.plan, office.url)
    assert not it.asked
    assert f"[{HOST}: Not that one.]" in it.plan.notes


async def test_the_owners_proxy_is_given_the_address_that_was_checked(home, monkeypatch):
    async def look_up(*_):
        return ["192.0.2.7"]  # only ever named to the test's own proxy

    monkeypatch.setattr("tau_core.tools.web.download.look_up", look_up)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    async with Office(home) as office, command(home, ["host", "private_address"]) as it:
        office.answer = lambda _: web.Response(text=f"{'1' * 40}\trefs/heads/main\n")
        assert "refs/heads/main" in await run(it.plan, "git", "ls-remote", f"{office.url}/tiny.git")
    assert set(office.tunnels) == {"192.0.2.7:443"}
