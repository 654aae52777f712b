"""Time the web page in Chromium: a long history, its tree, and a long reply.

python -m benchmarks.page
"""

import asyncio
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from playwright.async_api import async_playwright

from tau_core.messages import AssistantMessage, Text, UserMessage
from tau_core.sessions.tree import Session
from tests.page.browsing import CHROMIUM, FLAGS, log_in, open_store, say
from tests.support.hub_process import HubProcess
from tests.support.model_server import ModelServer

SECTION = (
    "## A heading\n\nSome **bold** words, `code` and a [link](https://example.org), and then a "
    "sentence that only takes up room.\n\n- one\n- two\n\n```python\nprint(1)\n```\n\n"
)
REPLIES = {
    "mixed Markdown": lambda size: SECTION * (size // len(SECTION)),
    "one code block": lambda size: (
        "```\n" + "a line of forty characters, more or less\n" * (size // 41) + "```"
    ),
    "one list": lambda size: "- a line of forty characters, or near it\n" * (size // 41),
    "unclosed marks": lambda size: ("*a [b _c " * 1000 + "\n\n") * (size // 9002),
}
WATCH_FREEZES = """
    window.longest = 0;
    new PerformanceObserver((seen) => {
        for (const frame of seen.getEntries()) longest = Math.max(longest, frame.duration);
    }).observe({ type: "long-animation-frame" });
"""
ENDED = "document.querySelector('.reply .prose > :last-child')?.textContent.endsWith('The end.')"


@asynccontextmanager
async def fresh(browser):
    with tempfile.TemporaryDirectory() as folder:
        (home := Path(folder, "home")).mkdir(mode=0o700)
        async with ModelServer() as model, HubProcess(home, model.url) as hub:
            page = await browser.new_page()
            page.set_default_timeout(120_000)
            await page.add_init_script(WATCH_FREEZES)
            yield page, hub, model
            await page.close()


async def timed(page, action, condition):
    began = time.perf_counter()
    await action
    await page.wait_for_function(f"() => {condition}")
    return f"{(time.perf_counter() - began) * 1000:,.0f} ms"


async def history(browser, messages):
    async with fresh(browser) as (page, hub, _):
        async with open_store(hub) as store:
            pair = UserMessage((Text("A question?"),)), AssistantMessage((Text(SECTION),))
            await (await Session.open(store, "main")).append("turn", *pair * (messages // 2))
        await log_in(page, hub)
        shown = "document.querySelectorAll('.items > *').length"
        opened = await timed(page, page.reload(), f"{shown} >= 60")
        to_top = page.evaluate("document.querySelector('.scroller').scrollTop = 0")
        earlier = await timed(page, to_top, f"{shown} >= 120")
        print(f"{messages:,} messages: opens in {opened}, the page before in {earlier}")
        rows = "document.querySelectorAll('dialog li').length"
        for visit in ("first", "second"):
            tree = await timed(page, say(page, "/tree"), f"{rows} > 0")
            sieve = page.get_by_role("combobox").fill("no such words")
            filtered = await timed(page, sieve, f"{rows} == 0")
            await page.keyboard.press("Escape")
            await page.wait_for_selector("dialog", state="detached")
            print(f"  the tree, {visit} time: opens in {tree}, is filtered in {filtered}")


async def reply(browser, kind, size):
    async with fresh(browser) as (page, hub, model):
        model.script, model.chunk_chars = [REPLIES[kind](size) + "\n\nThe end."], 100
        await log_in(page, hub)
        streamed = await timed(page, say(page, "Go."), ENDED)
        await asyncio.sleep(0.5)  # a frame is reported after it ends
        freeze = await page.evaluate("longest")
        reloaded = await timed(page, page.reload(), ENDED)
        print(
            f"{size:,} characters, {kind}: streams in {streamed}, "
            f"longest frame {freeze:.0f} ms, reloads in {reloaded}"
        )


async def main():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        for messages in (1_000, 10_000, 100_000):
            await history(browser, messages)
        for kind in REPLIES:
            for size in (100_000, 1_000_000):
                await reply(browser, kind, size)
        await browser.close()


if __name__ == "__main__":
    asyncio.run(main())
