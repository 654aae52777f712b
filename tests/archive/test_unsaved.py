import json

import pytest

from hub.conversations.unsaved import RECONNECT_WITHIN_S
from tests.archive.samples import files_holding
from tests.support.waiting import until

UNSAVED = {"conversation": "unsaved:one", "window": "mine"}


async def is_forgotten(hub, message):
    async with await hub.request("GET", f"/messages/{message}") as response:
        return response.status == 404


async def test_it_lasts_as_long_as_its_window_and_its_cost_stays(hub, model):
    await hub.start()
    async with await hub.request("GET", "/events?window=mine"):
        async with await hub.request("POST", "/uploads", data=b"zebrafish") as response:
            picture = await response.json() | {"media_type": "image/png"}
        await hub.finished(first := await hub.send("zebrafish", attachments=[picture], **UNSAVED))
        await hub.finished(unwatched := await hub.send("hi", conversation="unsaved:two"))
        await until(lambda: is_forgotten(hub, unwatched), RECONNECT_WITHIN_S + 20)
        await hub.ask("and?", **UNSAVED)
        assert model.requests[-1].mentions("zebrafish")
        assert await hub.get("/sessions") == await hub.get("/conversations") == []
        assert (await hub.get("/search?q=zebrafish"))["hits"] == []
        assert set(_holding(hub)) <= {"tau.db", "tau.db-wal", picture["upload"]}
    await until(lambda: is_forgotten(hub, first))
    await until(lambda: not _holding(hub))
    await hub.ask("anew", **UNSAVED)
    assert not model.requests[-1].mentions("zebrafish")
    assert '"calls": 4' in json.dumps(await hub.get("/spending"))


@pytest.mark.parametrize("crashes", [False, True])
async def test_it_ends_with_the_hub_even_in_the_middle_of_a_turn(hub, model, crashes):
    await hub.start()
    await hub.ask("/clone", **UNSAVED)
    await hub.send('use launch {"label": "zebrafish"}', **UNSAVED)
    await hub.pending_approval()
    if crashes:
        await hub.restart_after_kill()
        assert await hub.get("/approvals") == []
    else:
        await hub.stop()
    assert _holding(hub) == files_holding(hub.home / "data", "unsaved:one") == []
    assert (len(model.requests), hub.effects) == (1, [])


def _holding(hub):
    return files_holding(hub.home, "zebrafish")
