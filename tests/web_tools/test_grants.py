"""Grants for ``web_fetch``, in a real hub whose proxy is the test's server."""

from tests.hub.test_grants import answer
from tests.support.model_server import Call
from tests.web_tools.test_hub import fetch
from tests.web_tools.test_hub import proxied as proxied


async def test_a_granted_host_or_private_address_is_free_and_no_other(hub, model, web):
    await hub.start()
    await hub.finished(await fetch(hub, model, "http://news.test/"))
    for site, scopes in (("http://shop.test", 2), (web.url.rstrip("/"), 3)):
        message = await fetch(hub, model, f"{site}/a")
        assert len((await answer(hub, "always"))["scopes"]) == scopes
        await hub.finished(message)
        finished = await hub.finished(await fetch(hub, model, f"{site}/b"))
        assert finished["replies"][0]["text"] == "echo: A plain page."
    listed = await hub.ask("/grants")
    assert "the host shop.test, always" in listed
    assert "the private address 127.0.0.1:" in listed

    model.script = [
        Call("web_fetch", {"url": f"http://{at}/"}) for at in ("shop.test:81", "a.shop.test")
    ]
    await hub.send("go on")
    assert "the host shop.test:81" in (await answer(hub, "once"))["text"]
    assert "the host a.shop.test" in (await hub.pending_approval())["text"]
