import pytest
from playwright.async_api import expect

from tests.web.browsing import log_in, visit

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_the_status_shows_an_answer_as_such_only_once_it_has_arrived(page, hub, telegram):
    telegram.connect(hub)
    outage = telegram.fail_always("502", "sendMessage")
    telegram.say("hello")
    await log_in(page, hub)
    await visit(page, "Status")
    message, services = page.locator(".card-trail .badge"), page.locator(".card-pulse")
    await expect(message).to_have_text("Not delivered yet")
    await expect(services).to_contain_text("502")
    outage.times = 0
    await telegram.sees("echo: hello")
    await expect(message).to_have_text("Answered")
    await expect(services).not_to_contain_text("502")
