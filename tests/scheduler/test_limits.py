import asyncio
import json
import time

import pytest

from hub.approvals.grants import Grants
from hub.channel import Address, Sender
from hub.journal import Journal
from hub.journal.state import StateStore
from hub.services.scheduler import store as limits
from hub.services.scheduler.entries import NO_WINDOW, Origin
from hub.services.scheduler.store import ScheduleStore
from hub.services.scheduler.timing import Timing
from tau_core.config import Config
from tau_core.errors import TauError
from tau_core.home import Home
from tests.support.waiting import until

DAILY = Timing("UTC", cron="0 9 * * *")
GUEST = Origin(Sender("22", "guest"), "guest:telegram:22", Address("telegram", "22"))


@pytest.fixture
async def store(home):
    journal = Journal(Home(home))
    grants = Grants(config := Config.load(), journal, lambda _: None)
    yield ScheduleStore(config, StateStore(journal, "scheduler"), grants, time.time)
    await journal.close()


async def test_the_count_is_limited_and_a_guests_more_so(store, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENTRIES", 51)
    await asyncio.gather(*(store.add(f"g{n}", "tea", DAILY, GUEST) for n in range(50)))
    with pytest.raises(TauError, match="at most 50"):
        await store.add("one more", "tea", DAILY, GUEST)
    await store.add("owner's", "tea", DAILY, NO_WINDOW)
    with pytest.raises(TauError, match="at most 51"):
        await store.add("one more", "tea", DAILY, NO_WINDOW)


async def test_ids_that_collide_grow_longer(store, monkeypatch):
    monkeypatch.setattr(limits, "ID_CHARS", 1)
    for number in (*range(40), *range(40)):
        assert (await store.add(f"key{number}", str(number), DAILY, NO_WINDOW)).text == str(number)
    assert len(store.entries) == 40


async def test_a_guests_task_that_could_not_speak_is_refused(store):
    with pytest.raises(TauError, match="notify tool"):
        await store.add("key", "look", DAILY, GUEST, is_task=True)


async def test_the_api_refuses_by_cause(hub, schedule):
    await schedule.start()
    for body, cause in (("{", "body: "), (json.dumps({"text": "tea", "wen": "9"}), "wen: ")):
        async with await hub.request("POST", "/schedule", data=body) as response:
            assert response.status == 400
            assert (await response.json())["error"].startswith(cause)
    async with await hub.request("GET", "/schedule", headers={}) as response:
        assert response.status == 401


async def test_a_note_is_cut(schedule, model):
    model.respond = "n" * 8001
    await schedule.start()
    name = await schedule.add("every minute look", task=True)
    await schedule.run_at("2026-10-21 12:01", name)
    assert len((await schedule.entry(name))["note"]) == 8000


async def test_only_the_last_entries_that_are_over_are_kept(schedule):
    await schedule.start()
    await asyncio.gather(*(schedule.add(f"in 1h tea {number}") for number in range(51)))
    schedule.set_clock("2026-10-21 13:00")

    async def fifty_are_left():
        return [entry["state"] for entry in await schedule.entries()] == ["over"] * 50

    await until(fifty_are_left)
