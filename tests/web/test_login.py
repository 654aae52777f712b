"""Links, logins and the page's files, over plain HTTP."""

import asyncio
import json
import os
import re
import sqlite3
import sys
import time
from contextlib import closing, suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import aiohttp
import pytest
from aiohttp.test_utils import TestClient, TestServer, make_mocked_request
from aiohttp.web import Application, HTTPUnauthorized

from channels.web import cli, logins
from tests.support.hub_process import TAU
from tests.web.browsing import new_link

pytestmark = pytest.mark.asyncio(loop_scope="module")


def code_in(link):
    return link.strip().partition("#login=")[2]


async def redeem(hub, link):
    return await hub.request("POST", "/web/login", headers={"X-Tau-Key": code_in(link)})


async def log_in(hub):
    async with await redeem(hub, await new_link(hub)) as response:
        cookie = response.headers["Set-Cookie"].partition(";")[0]
        return {"Cookie": cookie, "X-Tau-Key": (await response.json())["key"]}


async def status_of(hub, headers, method="GET", path="/commands"):
    async with await hub.request(method, path, headers=headers) as response:
        return response.status


async def test_a_link_works_once_and_both_halves_of_its_login_are_needed(hub):
    await hub.start()
    link = (await hub.tau("open", "--print")).out
    first, second = await asyncio.gather(redeem(hub, link), redeem(hub, link))
    accepted, refused = sorted([first, second], key=lambda response: response.status)
    assert (accepted.status, refused.status) == (200, 401)
    assert re.search("HttpOnly.*Max-Age=2592000.*SameSite=Strict", accepted.headers["Set-Cookie"])

    login = await log_in(hub)
    assert await status_of(hub, login) == 200
    for half in login:
        assert await status_of(hub, {half: login[half]}) == 401
    assert await status_of(hub, login | {"X-Tau-Key": (await accepted.json())["key"]}) == 401
    assert await status_of(hub, login | {"Origin": "http://127.0.0.1:1"}) == 403
    for path in ("/timeline", "/sessions", "/search?q=a", "/files/ab", "/messages", "/web/setup"):
        assert await status_of(hub, {}, path=path) == 401
    assert await status_of(hub, {}, "POST", "/web/links") == 401

    await hub.stop()
    kept = b"".join(file.read_bytes() for file in hub.home.parent.rglob("*") if file.is_file())
    for secret in (code_in(link), login["X-Tau-Key"], login["Cookie"].partition("=")[2]):
        assert secret.encode() not in kept


async def test_a_login_survives_a_crash_until_it_expires(hub):
    await hub.start()
    login = await log_in(hub)
    await hub.restart_after_kill()
    await hub.service("web", "running")
    assert await status_of(hub, login) == 200

    await hub.kill()
    with closing(sqlite3.connect(hub.home / "data/tau.db")) as db, db:
        db.execute("UPDATE state SET key = substr(key, 1, 71) || 1000 WHERE owner = 'web'")
    await hub.start()
    await hub.service("web", "running")
    assert await status_of(hub, login) == 401


async def test_logging_out_ends_logins_links_and_open_streams(hub):
    await hub.start()
    one, other, unused = await log_in(hub), await log_in(hub), await new_link(hub)
    assert await status_of(hub, one, "DELETE", "/web/login") == 200
    assert (await status_of(hub, one), await status_of(hub, other)) == (401, 200)

    async with await hub.request("GET", "/events", headers=other) as stream:
        assert (await hub.tau("open", "--log-out")).out == "Ended 1 login.\n"
        with suppress(aiohttp.ClientError):
            await asyncio.wait_for(stream.read(), 10)
    assert await status_of(hub, other) == 401
    assert (await redeem(hub, unused)).status == 401


async def test_a_login_from_a_clock_that_ran_ahead_is_refused():
    keeper = logins.Logins(None, 1)
    request = make_mocked_request("GET", "/", headers={"X-Tau-Key": "key"})
    keeper._logins = {keeper._name_in(request): time.time() + 2 * logins.LOGIN_LIFETIME_S}
    assert await keeper.authenticate(request) is None


@pytest.mark.parametrize("clock", ["time", "monotonic"])
async def test_an_old_link_is_refused(monkeypatch, clock):
    keeper = logins.Logins(None, 1)
    code = re.search(r"#login=([\w-]+)", (await keeper.make_link(None)).text)[1]
    clocks = {"time": time.time, "monotonic": time.monotonic}
    later = clocks[clock]() + logins.LINK_LIFETIME_S + 1
    monkeypatch.setattr(logins, "time", SimpleNamespace(**clocks | {clock: lambda: later}))
    with pytest.raises(HTTPUnauthorized):
        await keeper.log_in(make_mocked_request("POST", "/", headers={"X-Tau-Key": code}))


@pytest.mark.skipif(sys.platform == "darwin", reason="it would open a real browser")
async def test_tau_open_puts_the_link_in_no_argument_and_no_log(hub, tmp_path):
    assert "not running" in (await hub.tau("open", "--print")).err
    await hub.start()
    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\necho "$1" > "$0.got"\n')
    browser.chmod(0o700)
    hub.env["BROWSER"] = str(browser)
    assert "login" not in (await hub.tau("open")).out
    argument = browser.with_suffix(".got").read_text().strip()
    assert "#login" not in argument
    code = argument.rpartition("/")[2]
    assert (await redeem(hub, f"#login={code}")).status == 401
    for status in (200, 401):
        async with aiohttp.request("GET", argument, allow_redirects=False) as response:
            assert (await redeem(hub, response.headers["Location"])).status == status

    log = tmp_path / "service.log"
    with log.open("w") as file:
        child = await asyncio.create_subprocess_exec(
            TAU, "open", "--print", stdout=file, stderr=file
        )
        assert await child.wait() != 0
    assert "not written to a log" in log.read_text()
    assert "#login" not in log.read_text()


@pytest.mark.skipif(sys.platform == "darwin", reason="there the link goes through a pipe")
async def test_a_browsers_argument_is_of_no_use_to_another_user(monkeypatch):
    keeper, app = logins.Logins(None, 1), Application()
    app.router.add_get("/web/launch/{ticket}", keeper.launch)
    path = urlsplit(json.loads((await keeper.make_link(None)).text)["launch"]).path
    async with TestClient(TestServer(app)) as client:
        with monkeypatch.context() as patch:
            patch.setattr(os, "getuid", lambda: os.geteuid() + 1)
            assert (await client.get(path, allow_redirects=False)).status == 403
        assert code_in((await client.get(path, allow_redirects=False)).headers["Location"])


async def test_on_a_mac_the_link_goes_through_a_pipe(tmp_path, monkeypatch):
    program = tmp_path / "osascript"
    program.write_text('#!/bin/sh\necho "arguments: $*" > "$0.got"; cat >> "$0.got"\n')
    program.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(sys, "platform", "darwin")
    assert cli._open_browser("LINK", "LAUNCH")
    assert program.with_suffix(".got").read_text() == 'arguments: \nopen location "LINK"'


async def test_only_the_pages_own_files_are_served_and_uploads_are_inert(hub):
    await hub.start()
    await hub.service("web", "running")
    async with await hub.request("GET", "/", headers={}) as index:
        policy = index.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "require-trusted-types-for 'script'" in policy
    assert "unsafe" not in policy
    for name in ("..%2Flogins.py", "js", "%00"):
        assert await status_of(hub, {}, path=f"/web/static/{name}") == 404

    async with await hub.request("POST", "/uploads", data=b"<h1>hello</h1>") as response:
        name = (await response.json())["upload"]
    async with await hub.request("GET", f"/files/{name}") as file:
        assert await file.read() == b"<h1>hello</h1>"
        assert file.content_type == "application/octet-stream"
        assert file.headers["Content-Disposition"] == "attachment"
        assert "sandbox" in file.headers["Content-Security-Policy"]
