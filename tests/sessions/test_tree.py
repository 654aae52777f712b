import asyncio
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tau_core.errors import DamagedRecordError, StorageError
from tau_core.messages import AssistantMessage, Text, UserMessage
from tau_core.sessions.context import Context
from tau_core.sessions.entries import ENTRY_CODEC, Compaction, Note, Prefix
from tau_core.sessions.memory import MemoryStore
from tau_core.sessions.paths import walk_back
from tau_core.sessions.tree import Session
from tau_core.trace import Trace

steps = st.tuples(
    st.sampled_from(["ask", "answer", "prefix", "branch", "compact"]),
    st.integers(0, 50),
    st.text(max_size=8),
)


async def grow(store, plan):
    session = await Session.open(store, "s")
    for number, (action, pick, text) in enumerate(plan):
        turn = f"turn{number // 3}"
        if action == "ask":
            await session.append(turn, UserMessage((Text(text),), trace=Trace(files_read={text})))
        elif action == "answer":
            await session.append(turn, AssistantMessage((Text(text, {"signature": pick}),)))
        elif action == "prefix":
            await session.append(turn, Prefix("model", "tools", {"persona": text}))
        elif action == "branch":
            parents = [None, *(entry.id for entry in await every_entry(store))]
            await session.branch(parents[pick % len(parents)], turn, Note(text))
        else:
            kept = [None, *session.context.verbatim]
            await session.append(
                turn, Compaction(text, kept[pick % len(kept)], session.context.trace)
            )
    return session


async def every_entry(store):
    return [ENTRY_CODEC.decode(record, "") for record in await store.read("s", 0, 10**6)]


def view(context):
    return context.system, context.messages, context.trace


@given(st.lists(steps, min_size=1, max_size=40))
def test_the_context_is_a_function_of_the_path_alone(plan):
    async def check():
        store = MemoryStore()
        live = await grow(store, plan)
        entries = await every_entry(store)
        by_id, path = {entry.id: entry for entry in entries}, [entries[-1]]
        while path[-1].parent:
            path.append(by_id[path[-1].parent])
        assert len(entries) == len(plan)
        assert [entry async for entry in walk_back(store, "s")] == path
        reopened = await Session.open(store, "s")
        assert view(live.context) == view(reopened.context) == view(Context(path[::-1]))

    with patch("tau_core.sessions.paths.PAGE", 3):
        asyncio.run(check())


async def test_opening_reads_nothing_older_than_the_summary():
    store = MemoryStore()
    session = await Session.open(store, "s")
    await session.append("old", *(Note(str(n)) for n in range(1000)))
    kept = await session.append("recent", Note("kept"))
    await session.append("last", Compaction("summary", kept.id, Trace()))
    store._records["s"][0] = "unreadable"
    assert len((await Session.open(store, "s")).path) == 2


@pytest.mark.parametrize(
    ("damage", "cause"), [(["{broken"], "Record 2 of session 's' is damaged"), ([], "is missing")]
)
async def test_damage_is_reported_and_not_skipped(damage, cause):
    store = MemoryStore()
    await (await Session.open(store, "s")).append("t", Note("a"), Note("b"), Note("c"))
    store._records["s"][1:2] = damage
    with pytest.raises(DamagedRecordError, match=cause):
        await Session.open(store, "s")


async def test_a_write_that_took_effect_but_reported_a_fault_counts_once():
    class Doubtful(MemoryStore):
        async def append(self, session, records):
            await super().append(session, records)
            if await self.length(session) == 2:
                raise StorageError("fsync failed")

    async def carry_on(error, wait_s):
        faults.append(str(error))

    faults, store = [], Doubtful()
    session = await Session.open(store, "s")
    session.on_fault = carry_on
    await session.append("t", Note("a"), Note("b"))
    assert faults == ["fsync failed"]
    assert [e.body.text for e in (await Session.open(store, "s")).path] == ["a", "b"]


async def test_a_cancelled_write_still_reaches_the_path():
    class Slow(MemoryStore):
        async def append(self, session, records):
            writing.cancel()
            await asyncio.sleep(0.01)
            await super().append(session, records)

    session = await Session.open(Slow(), "s")
    writing = asyncio.create_task(session.append("t", Note("a")))
    await asyncio.wait([writing])
    assert writing.cancelled()
    assert session.path == (await Session.open(session.store, "s")).path != []
