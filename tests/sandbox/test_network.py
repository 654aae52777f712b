"""Real pip, git and curl in the sandbox of a real hub, with the owner's taps counted."""

import asyncio
import ensurepip
import io
import shutil
import subprocess
import zipfile
from functools import partial
from pathlib import Path

import pytest
from aiohttp import web

from tau_core.sandbox.network import HAS_NAMESPACES
from tau_core.sandbox.network_access import MAX_QUESTIONS, index_of
from tests.support import network
from tests.support.model_server import Call, text_of
from tests.support.waiting import until

FILES, INDEX = next(iter(index_of().items()))
WHEEL = "tiny-1.0-py3-none-any.whl"


class Owner:
    def __init__(self, hub, model):
        self.hub, self.model = hub, model

    async def run(self, *commands, answer="once", wait=None, **options):
        """Have the model run each; gives the last result. ``questions`` are those it took."""
        self.model.script = [*(Call("bash", {"command": c, **options}) for c in commands), "Done"]
        self.questions, message = [], await self.hub.send("go")

        async def answered_all():
            for approval in await self.hub.get("/approvals"):
                self.questions.append(approval["text"])
                if wait:
                    await wait()
                choice = {"approve": True, "scope": answer} if answer else {"approve": False}
                await self.hub.post(f"/approvals/{approval['id']}", **choice)
            self.message = await self.hub.get(f"/messages/{message}")
            return self.message["state"] != "open"

        await until(answered_all, 60)
        return text_of(self.model.requests[-1].messages[-1])


@pytest.fixture
def owner(hub, model):
    return Owner(hub, model)


@pytest.fixture
async def site(aiohttp_raw_server):
    async def answer(request):
        server.paths.append(request.path)
        return web.Response(text=f"Hello {await request.text()}")

    server = await aiohttp_raw_server(answer)
    server.paths, server.name = [], f"127.0.0.1:{server.port}"
    return server


def make_wheel():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr("tiny.py", "print('tiny works')")
        info = "tiny-1.0.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return content.getvalue()


def make_repository(folder):
    folder.mkdir()
    (folder / "README").write_text("cloned words")
    commit = "-c user.name=test -c user.email=test@example.org commit -m First"
    for words in ("init", "add .", commit, "update-server-info"):
        subprocess.run(["git", *words.split()], cwd=folder, check=True, capture_output=True)
    return folder / ".git"


async def test_pip_and_git_cost_one_tap_once_behind_the_owners_proxy(
    hub, owner, home, tmp_path, monkeypatch
):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    names = f"{network.HOST},DNS:{INDEX},DNS:{FILES}"
    monkeypatch.setattr(network, "make_certificate", partial(network.make_certificate, host=names))
    repository = make_repository(tmp_path / "repository")

    def serve(request):
        if request.host == INDEX:
            link = f'<a href="https://{FILES}/{WHEEL}">{WHEEL}</a>'
            return web.Response(text=link, content_type="text/html")
        if request.host == FILES:
            return web.Response(body=make_wheel())
        return web.FileResponse(repository / request.path.removeprefix("/tiny.git/"))

    (home / "workspace").mkdir()
    (bundled,) = Path(ensurepip.__file__).with_name("_bundled").glob("pip-*.whl")
    shutil.unpack_archive(bundled, home / "workspace", "zip")
    install = (
        "PIP_CONFIG_FILE=/dev/null /usr/bin/python3 -m pip install --disable-pip-version-check "
        f"--no-cache-dir -i https://{INDEX}/simple -t $TO tiny && /usr/bin/python3 $TO/tiny.py"
    )
    clone = f"git clone https://{network.HOST}/tiny.git $TO && cat $TO/README"
    hub.settings["component"] = {"web_tools": {"trust_proxy": True}}
    async with network.Office(home) as office:
        office.answer = serve
        await hub.start()
        for name, command, words in [("a", install, "tiny works"), ("b", clone, "cloned words")]:
            for taps in (1, 0):
                assert words in await owner.run(f"TO={name}{taps}; {command}", answer="always")
                assert len(owner.questions) == taps
        assert set(office.tunnels) == {f"{host}:443" for host in (INDEX, FILES, network.HOST)}
        assert f"Visited “{network.HOST}”" in str(owner.message["replies"])
        # Encoded, so that it is not merely scrubbed from the result.
        seen = await owner.run("env | grep -i proxy | od -An -v -tx1")
        assert b"127.0.0.1" in bytes.fromhex(seen)
        assert b"p%40ss" not in bytes.fromhex(seen)


async def test_questions_are_few_and_a_refusal_is_explained(hub, owner, site, aiohttp_raw_server):
    await hub.start()
    result = await owner.run(f"for n in 1 2 3 4; do curl -s -d $n {site.name} & done; wait")
    assert all(f"Hello {n}" in result for n in "1234")
    (question,) = owner.questions
    assert f"{site.name}, which may be on this machine" in question

    async def hello(_):
        return web.Response(text="Hello")

    others = [f"127.0.0.1:{(await aiohttp_raw_server(hello)).port}" for _ in range(MAX_QUESTIONS)]
    every = f"curl -s {site.name} {' '.join(others)}"
    result = await owner.run(f"{every} >/dev/null", answer=None)
    assert f"Not connected to {site.name}: the owner has not allowed it" in result
    assert (len(owner.questions), len(site.paths)) == (1, 4)
    result = await owner.run(every)
    assert len(owner.questions) == result.count("Hello") == MAX_QUESTIONS
    assert "may ask for at most" in result

    port = hub.url.rpartition(":")[2]
    result = await owner.run(f"curl -s {hub.url}/status localhost:{port}/status")
    assert f"127.0.0.1:{port} is tau's control port" in result
    assert f"localhost:{port} is tau's control port" in result
    assert not owner.questions


async def test_the_owner_may_take_their_time(hub, owner, site, home):
    await hub.start()
    slowly = partial(asyncio.sleep, 2.5)
    assert "Hello" in await owner.run(f"curl -s {site.name}/waited", wait=slowly, timeout_s=2)

    gave_up = partial(until, (home / "workspace/gave-up").exists)
    impatient = f"curl -s -m 0.5 {site.name}/first; touch gave-up"
    assert "Hello" in await owner.run(impatient, f"curl -s {site.name}/again", wait=gave_up)
    assert owner.model.requests[-1].mentions("after the client gave up")
    assert (len(owner.questions), site.paths) == (1, ["/waited", "/again"])

    (home / "workspace/gave-up").unlink()
    assert "has not allowed it" in await owner.run(impatient, answer=None, wait=gave_up)


@pytest.mark.skipif(not HAS_NAMESPACES, reason="only Linux gives a command its own loopback")
async def test_a_command_reaches_its_own_server_unasked(hub, owner, closed_port):
    await hub.start()
    result = await owner.run(
        f"echo mine >page; /usr/bin/python3 -m http.server -b 127.0.0.1 {closed_port} & "
        f"until (: </dev/tcp/127.0.0.1/{closed_port}) 2>/dev/null; do sleep 0.05; done; "
        f"curl -s localhost:{closed_port}/page; curl -sp 127.0.0.1:{closed_port}/page"
    )
    assert (result.count("mine"), owner.questions) == (2, [])
