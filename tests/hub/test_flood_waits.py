import pytest

from hub.delivery.flood_waits import FloodWaits
from hub.journal import Journal
from hub.journal import outbox as table
from tau_core.home import Home
from tests.support.waiting import until

CHAT = ("pigeon", "1")
DAY = 86_400


class Rig:
    def __init__(self, journal):
        self.journal, self.now = journal, 1e9
        self.waits = FloodWaits(journal, lambda: self.now)

    async def restart(self):
        await self.waits.close()
        self.waits = FloodWaits(self.journal, lambda: self.now)
        await self.waits.recover()


@pytest.fixture
async def rig(home):
    rig = Rig(Journal(Home(home)))
    yield rig
    await rig.waits.close()
    await rig.journal.close()


async def test_a_wait_ends_though_the_clock_goes_back_and_leaves_no_record(rig):
    await rig.waits.add(CHAT, 0.05)
    rig.now -= DAY

    async def forgotten():
        return not await rig.journal.read(table.holds)

    await until(forgotten)
    assert rig.waits.left_s(CHAT) == 0


async def test_sleep_ends_a_wait_for_good(rig):
    await rig.waits.add(CHAT, 1000)
    rig.now += 1001
    assert rig.waits.left_s(CHAT) == 0
    rig.now -= 500
    assert rig.waits.left_s(CHAT) == 0


@pytest.mark.parametrize(("moved_s", "left_s"), [(400, 600), (1001, 0), (-DAY, 0)])
async def test_a_restart_keeps_only_what_is_left(rig, moved_s, left_s):
    await rig.waits.add(CHAT, 1000)
    rig.now += moved_s
    await rig.restart()
    assert rig.waits.left_s(CHAT) == pytest.approx(left_s, abs=30)


async def test_a_shorter_wait_does_not_cut_a_longer_one(rig):
    await rig.waits.add(CHAT, 1000)
    await rig.waits.add(CHAT, 1)
    await rig.restart()
    assert rig.waits.left_s(CHAT) > 900
