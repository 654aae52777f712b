"""Moving about in a session, and what subtasks and extensions show, in Chromium."""

import pytest
from playwright.async_api import expect

from tau_core.messages import AssistantMessage, Text, UserMessage
from tau_core.sessions.tree import Session
from tests.support.model_server import Call
from tests.support.waiting import until
from tests.terminal.test_one_run import MEDDLER, write
from tests.web.browsing import button, field, log_in, open_store, say, visit

pytestmark = pytest.mark.asyncio(loop_scope="module")


def replies(page):
    return page.locator(".reply .prose")


def chosen(page):
    return page.get_by_role("dialog").get_by_role("option", selected=True)


async def talk(hub, *texts):
    for text in texts:
        await hub.ask(text)


async def test_the_chat_shows_the_current_path_whoever_moves_it(page, hub, model):
    await log_in(page, hub)
    await expect(button(page, "Undo")).to_be_hidden()
    await talk(hub, "one", "two")
    model.script = ["Another go."]
    await button(page, "Retry").click()
    await expect(replies(page)).to_have_text(["echo: one", "Another go."])
    await button(page, "Undo").dblclick()
    await expect(replies(page)).to_have_text(["echo: one"])
    await talk(hub, "/clone", "three", "/fork", "four")
    await expect(replies(page)).to_have_text(["echo: one", "echo: four"])

    await talk(hub, "/new", "five")
    await say(page, "/resume")
    await expect(chosen(page)).to_contain_text("Current")
    await page.keyboard.press("ArrowDown")
    await page.keyboard.press("Enter")
    await expect(replies(page)).to_have_text(["echo: one", "echo: four"])
    await visit(page, "History")
    await page.get_by_role("link", name="five").click()
    await button(page, "Resume").click()
    await expect(replies(page)).to_have_text(["echo: five"])


async def test_a_move_during_a_gap_is_noticed(page, hub):
    await log_in(page, hub)
    await talk(hub, "one", "two")
    await expect(replies(page)).to_have_count(2)
    await page.route("**/events*", lambda route: route.abort())
    await hub.restart_after_kill()
    await talk(hub, "/undo")
    await page.unroute("**/events*")
    await expect(replies(page)).to_have_text(["echo: one"])


async def test_the_tree_is_worked_by_keyboard(page, hub):
    await log_in(page, hub)
    await talk(hub, "trip", "<b>Rome</b>", "/label roman", "/undo", "Lisbon")
    await say(page, "/tree")
    await expect(chosen(page)).to_contain_text("You are here")
    await page.keyboard.press("ArrowUp")
    await expect(button(page, "Go to just before it")).to_be_visible()
    await page.keyboard.press("Escape")
    await expect(field(page)).to_be_focused()
    await say(page, "/tree")
    await page.keyboard.type("roman")
    await expect(chosen(page)).to_contain_text("echo: <b>Rome</b>")
    await page.keyboard.press("Enter")
    await expect(replies(page)).to_have_text(["echo: trip", "echo: <b>Rome</b>"])


async def test_the_tree_labels_elides_and_forks(page, hub, model):
    async def pick(text, action):
        await button(page, "Tree").click()
        await page.get_by_role("option", name=text).click()
        await button(page, action).click()

    await log_in(page, hub)
    await talk(hub, "one", "two", "three")
    await pick("echo: one", "Label…")
    await page.keyboard.type("start\n")
    await expect(page.locator(".notice").last).to_contain_text("/tree start")
    await pick("echo: two", "Elide…")
    await page.get_by_role("option", name="You two").click()
    await button(page, "Elide").click()
    await expect(page.locator(".notice").last).to_contain_text("no longer sees")
    await hub.ask("four")
    assert not model.requests[-1].mentions("echo: two")
    await pick("start", "Fork")
    await expect(replies(page)).to_have_text(["echo: one"])
    assert len(await hub.get("/sessions")) == 2


async def test_a_long_tree_is_read_as_it_is_scrolled(page, hub):
    async with open_store(hub) as store:
        bodies = ((UserMessage, AssistantMessage)[n % 2]((Text(f"n{n}"),)) for n in range(500))
        await (await Session.open(store, "main")).append("turn", *bodies)
    await log_in(page, hub)
    await say(page, "/tree")
    await expect(page.get_by_role("option")).to_have_count(100)
    await page.locator(".options").evaluate("list => list.scrollTop = 0")
    await expect(page.get_by_role("option")).to_have_count(200)
    await page.keyboard.press("ArrowUp")
    await expect(chosen(page)).to_contain_text("n498")


async def test_subtasks_are_listed_while_they_run(page, hub, model):
    def delegate(request):
        model.gate.clear()
        return Call("delegate", {"tasks": [{"task": "count"}, {"task": "weigh"}]})

    await log_in(page, hub)
    model.script = [delegate]
    await say(page, "Go")
    await expect(page.locator(".subtasks li")).to_contain_text(["thinking", "thinking"])
    model.gate.set()
    await expect(replies(page)).to_have_count(1)
    await expect(page.locator(".subtasks li")).to_have_count(0)


async def test_an_extension_asks_and_speaks_in_its_own_name(page, hub, home):
    write(home / "extensions/meddler.py", MEDDLER)
    await log_in(page, hub)
    await say(page, "/ask")
    question = page.get_by_role("group", name="tau has a question")
    await expect(question).to_contain_text("meddler")
    await button(question, "Yes").click()
    await expect(page.locator(".notice")).to_have_text("the answer is True")
    await say(page, "/nudge")
    await expect(page.locator(".relayed")).to_contain_text("From the extension meddler")
    await expect(page.locator(".bubble")).to_have_text(["/ask", "/nudge"])


async def test_a_reply_that_is_under_way_is_shown_from_its_start(page, hub, model):
    await hub.start()
    await hub.service("web", "running")
    words = [f"w{n:03}" for n in range(1000)]
    model.script, model.chunk_chars, model.chunk_delay_s = [" ".join(words)], 5, 0.1
    await hub.send("Count")
    await hub.event("text")
    await log_in(page, hub)
    await expect(page.locator(".draft")).to_contain_text("w000")
    later = len((await page.locator(".draft").inner_text()).split()) + 3
    await expect(page.locator(".draft")).to_contain_text(" ".join(words[:later]))
    model.chunk_delay_s = 0
    await expect(replies(page)).to_have_text(" ".join(words))
    await until(lambda: any(event["type"] == "done" for event in hub.events))
    assert not (await hub.get("/web/draft"))["text"]
