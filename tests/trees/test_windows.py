"""The tree's commands on Telegram, and with an extension that keeps state."""

import re

from tests.support.telegram import GUEST, OWNER
from tests.support.waiting import until

COUNTER = """
def count(args, ctx):
    if args:
        ctx.state["n"] = ctx.state.get("n", 0) + 1
    return f"at {ctx.state.get('n', 0)}"

def register(api):
    api.register_command("count", count, description="Count")
"""


async def test_the_tree_from_a_phone(hub, model, telegram):
    async def answer(text, user=OWNER):
        before = len(telegram.texts(user))
        telegram.say(text, user=user)
        return (await until(lambda: telegram.texts(user)[before:]))[-1]

    await hub.start()
    await answer("<b>one</b> *a*")
    await answer("two")
    assert "Took back 'two'" in await answer("/UNDO")
    outline = await answer("/tree")
    assert "you: <b>one</b> *a*" in outline
    assert "just after" in await answer(f"/tree {re.search(r'(.{6}) tau: echo: two', outline)[1]}")
    assert "echo: two" in await answer("/retry")
    assert "Forked" in await answer("/fork")
    assert "Resumed" in await answer("/resume main")
    assert "two" not in await answer("/tree", GUEST)


async def test_undo_takes_back_one_change_of_state_at_a_time(hub):
    (hub.home / "extensions").mkdir()
    (hub.home / "extensions/counter.py").write_text(COUNTER)
    await hub.start()
    await hub.service("extensions", "running")
    for text in ("/count up", "one", "/count up", "/count up", "/clone"):
        await hub.ask(text)
    await hub.restart_after_kill()
    await hub.service("extensions", "running")
    for left in (2, 1, 1, 0):
        assert "Took back" in await hub.ask("/undo")
        assert await hub.ask("/count") == f"at {left}"
    await hub.ask("/resume main")
    assert await hub.ask("/count") == "at 3"
