import asyncio
import resource

from benchmarks.soak import open_rig
from benchmarks.soak_gauges import COST, read_gauges, still_rising
from benchmarks.soak_people import FOR_ALL, FOR_OWNER
from hub.conversations.intake import IDLE_KEPT
from hub.spending.budget import calls_at_once
from tests.support.waiting import until


async def test_the_soak_gets_an_answer_to_each_kind_of_request(tmp_path):
    kinds = [kind for kind in FOR_ALL | FOR_OWNER if kind != "ignored"]  # that one is a wait
    async with open_rig(tmp_path / "soak", 2 * len(kinds), "1") as rig:
        await rig.start_with_everything()
        await asyncio.gather(*map(rig.people.ask, rig.people.windows, kinds))
        assert (await read_gauges(rig.hub))["tasks"] > 0
        assert await rig.finish() == []
        assert rig.hub.effects


def test_a_warm_up_is_no_leak_but_a_steady_rise_is():
    samples = [{"MiB": 80 + 9 * min(n, 5), "tasks": 30 + n, COST: 1.1**n} for n in range(15)]
    assert [finding.partition(" rose")[0] for finding in still_rising(samples)] == ["tasks", COST]


def test_model_calls_may_take_a_quarter_of_the_descriptors():
    limits = (256, 1000, 2**20, resource.RLIM_INFINITY)
    assert [*map(calls_at_once, limits)] == [64, 250, 256, 256]


async def test_more_chats_at_once_than_descriptors_are_all_answered(hub, telegram, model):
    guests = range(1000, 1200)
    telegram.connect(hub, users=guests)
    hub.descriptor_limit = 160
    model.gate.clear()
    for guest in guests:
        telegram.say("hello", user=guest)
    await hub.start()
    await until(lambda: not telegram.pending and model.in_flight >= calls_at_once(160))
    model.gate.set()
    await until(lambda: all(map(telegram.texts, guests)), 60)
    assert all(telegram.texts(guest) == ["echo: hello"] for guest in guests)
    assert "Too many open files" not in hub.output


COUNTING_SESSIONS = """
import gc
from tau_core.sessions.tree import Session

def register(api):
    gc.disable()
    count = lambda args, ctx: sum(isinstance(thing, Session) for thing in gc.get_objects())
    api.register_command("sessions", count)
    api.on("user_turn_end", lambda event, ctx: ctx.state.update(seen=True))
"""


async def test_an_idle_conversations_history_is_freed_without_a_collection(hub, home):
    (home / "extensions").mkdir()
    (home / "extensions/count.py").write_text(COUNTING_SESSIONS)
    await hub.start()
    for number in range(3 * IDLE_KEPT):
        await hub.ask('use jot {"label": "x"}', conversation=f"c{number}")
    assert int(await hub.ask("/sessions")) <= IDLE_KEPT + 2
