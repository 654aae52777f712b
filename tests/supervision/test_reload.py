import asyncio
import socket

from tau_core.presence import lock_file
from tests.support.waiting import until


async def test_a_setting_and_a_new_key_take_effect_in_the_same_process(hub, model, tau, machine):
    hub.settings["models"]["roles"]["brain"]["api_key_env"] = "MY_API_KEY"
    await hub.start()
    assert "MY_API_KEY" in await hub.ask("one")
    (hub.home / ".env").write_text("MY_API_KEY=a-new-key")
    said = await asyncio.to_thread(tau, "config", "set", "models.roles.brain.model_id", "other")
    assert "reloaded" in said
    assert (await hub.ask("two")).endswith("two")
    assert model.requests[-1].body["model"] == "other"
    assert machine.hub.pid == hub.process.pid
    assert (await hub.get("/status"))["last_crash"] is None
    assert await hub.stop() == 0


async def test_a_broken_file_keeps_the_last_good_settings(hub, tau):
    await hub.start()
    with socket.create_server(("127.0.0.1", 0)) as rival:
        for text, cause in [
            ("[budget]\ndaily_usd = lots", "line 2"),
            ("[component.telegram]\nallowed_user = []", "allowed_users"),
            ('sessions.backend = "none"', "Unknown session backend"),
            (f"hub.control_port = {rival.getsockname()[1]}", "Cannot listen"),
        ]:
            (hub.home / "tau.toml").write_text(text)
            said = tau("hub", "reload", status=1)
            assert cause in said
            assert "keeps its last good settings" in said
    assert await hub.ask("still there?") == "echo: still there?"
    async with await hub.request("POST", "/reload", headers={}) as response:
        assert response.status == 401


async def test_a_stop_in_the_middle_of_a_reload_is_clean(hub, machine):
    await hub.start()
    await hub.post("/reload")
    await until(lambda: machine.hub.port == 0)
    assert await hub.stop() == 0
    assert not lock_file(machine.home).read_text().strip()


async def test_a_reload_lets_a_tool_finish(hub, tau):
    await hub.start()
    message = await hub.send('use jot {"label": "slow", "seconds": 1.5}')
    await until(lambda: hub.effects)
    await asyncio.to_thread(tau, "hub", "reload")
    assert (await hub.finished(message))["replies"][-1]["text"] == "echo: did slow"
    assert hub.effects == ["slow"]
