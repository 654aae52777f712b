import threading

from hub import lifecycle
from hub.events.bus import EventBus
from tau_core import Config
from tau_core.components import HUB_SERVICES, Component


async def offers(hub, model, name):
    """Whether the service's route, tool and command exist, and whether it can be found."""
    async with await hub.request("GET", f"/{name}") as response:
        has_route = response.ok
    await hub.ask("hi")
    commands = [command["name"] for command in await hub.get("/commands")]
    has_tool = f"{name}_tool" in model.requests[-1].tools
    return {has_route, has_tool, name in commands, await hub.get(f"/find/{name}")}


async def test_a_service_that_fails_is_reported_and_leaves_nothing(hub, model, services):
    services += ["a-probe", "broken", "clashing", "fragile", "z-last"]
    await hub.start()
    assert "a wire is loose" in (await hub.service("broken", "failed"))["reason"]
    assert "GET /health exists" in (await hub.service("clashing", "failed"))["reason"]
    await hub.service("last", "running")
    assert await offers(hub, model, "fragile") == {True}
    await hub.post("/shatter")
    assert "in pieces" in (await hub.service("fragile", "failed"))["reason"]
    for name in ("broken", "clashing", "fragile"):
        assert await offers(hub, model, name) == {False}
    assert await offers(hub, model, "last") == {True}
    assert (await hub.get("/health"))["ok"]
    assert await hub.stop() == 0
    assert hub.effects == ["fragile stopped", "last stopped", "probe stopped"]


async def test_services_that_are_slow_or_not_ready_join_later(hub, home, model, services):
    services += ["a-probe", "offline", "slow", "z-last"]
    await hub.start()
    assert (await hub.service("offline", "waiting"))["reason"] == "no network yet"
    await hub.service("last", "running")
    assert await hub.ask("hi") == "echo: hi"
    await hub.service("slow", "starting")
    assert [await hub.get(f"/find/{name}") for name in ("offline", "slow")] == [False, False]
    (home / "go").touch()
    for name in ("offline", "slow"):
        assert (await hub.service(name, "running"))["last_progress"]
        assert await offers(hub, model, name) == {True}


async def test_the_hub_ends_with_a_service_that_is_not_optional(hub, services):
    services += ["a-probe"]
    await hub.start()
    await hub.service("probe", "running")
    await hub.post("/essential")
    assert await hub.process.wait() == 1
    assert hub.output.splitlines()[-1] == "Error: RuntimeError: a wire is loose"
    assert hub.effects == ["probe stopped"]


async def test_a_command_sent_during_the_start_waits_for_its_service(hub, services):
    services += ["slow", "z-last"]
    await hub.start()
    assert await hub.ask("/last") == "This is last."


async def test_a_services_route_needs_the_token_unless_it_is_public(hub, services):
    services += ["a-probe"]
    await hub.start()
    await hub.service("probe", "running")
    for path, status in [("/probe", 401), ("/public", 200)]:
        async with await hub.request("GET", path, headers={}) as response:
            assert response.status == status


async def test_a_damaged_record_fails_only_its_service(hub, telegram, sql):
    await hub.start()
    await hub.stop()
    sql("INSERT INTO state VALUES ('telegram', 'owner', '{')")
    await hub.start()
    assert "'owner' of telegram is damaged" in (await hub.service("telegram", "failed"))["reason"]
    assert await hub.ask("hi") == "echo: hi"


async def test_a_service_that_hangs_while_it_is_imported_fails(monkeypatch):
    monkeypatch.setattr(lifecycle, "START_WITHIN_S", 0.05)
    released = threading.Event()
    sleeper = Component(HUB_SERVICES, "x", "sleeper", "1", released.wait)
    monkeypatch.setattr(HUB_SERVICES, "enabled", lambda names: [sleeper])
    services = lifecycle.Services(EventBus(), new_handle=None, end_hub=None)
    await services.discover(Config.load(), temporary=False)
    [slot] = services.slots
    await slot.tried.wait()
    released.set()
    assert slot.state == "failed"
    assert slot.reason == "Hub service 'x' from sleeper failed to load: It took more than 0.05 s."
