"""Which URLs are fetched without a question."""

import json

import pytest

from tau_core.sessions.entries import Note
from tau_core.trace import Trace
from tests.web_tools.rig import data, links, page, redirect


async def test_any_public_url_is_free_until_outside_content_comes_in(chat, web):
    assert not await chat.is_asked_about("http://news.test/today")
    assert await chat.is_asked_about("http://news.test/yesterday")
    assert len(web.visits) == 1
    chat.approves = True
    assert "A plain page." in (await chat.fetch("http://news.test/yesterday")).text


@pytest.mark.parametrize(
    "typed", ["see http://news.test/a.", "(news.test/a)", "HTTP://News.Test:80/%61#top"]
)
async def test_a_url_that_the_owner_typed_is_free(chat, typed):
    await chat.say(typed, outside=True)
    assert not await chat.is_asked_about("http://news.test/a")


@pytest.mark.parametrize(
    "url",
    [
        *["http://news.test/a?x=1", "http://news.test/A", "http://news.test/a/", "news.test/a"],
        *["http://x.news.test/a", "http://news.test:81/a", "http://news.test/"],
    ],
)
async def test_a_changed_url_is_asked_about_with_no_look_up(chat, web, dns, url):
    chat.settings["trust_proxy"] = False
    await chat.say("http://news.test/a", outside=True)
    assert await chat.is_asked_about(url)
    assert not web.visits
    assert not dns.asked


async def test_a_spelling_carries_nothing(chat, web):
    await chat.say("http://news.test/abc", outside=True)
    assert not await chat.is_asked_about("http://NeWs.test./private/../a%62c#private")
    [visit] = web.visits
    assert (visit.target, visit.headers["Host"]) == ("http://news.test/abc", "news.test")


async def test_three_links_are_free_for_each_message(chat, web):
    web.pages["/docs/a"] = links("b", "?page=2", "//other.test/ç d#part", "/wiki/Tau_(letter)")
    await chat.say("http://news.test/docs/a")
    await chat.fetch("http://news.test/docs/a")
    for url in ("news.test/docs/b", "news.test/docs/a?page=2", "other.test/ç d"):
        assert not await chat.is_asked_about(f"http://{url}")
    assert await chat.is_asked_about("http://news.test/wiki/Tau_(letter)")
    assert not await chat.is_asked_about("http://news.test/docs/a")
    await chat.say("go on")
    assert not await chat.is_asked_about("http://news.test/wiki/Tau_(letter)")


async def test_so_are_those_in_json(chat, web):
    web.pages["/"] = data(rb'{"next":"http:\/\/api.test\/?a=1\u0026b=2"}', "application/json")
    await chat.fetch("http://news.test/")
    assert not await chat.is_asked_about("http://api.test/?a=1&b=2")


async def test_and_those_in_a_feed(chat, web):
    feed = b"<rss><item><link>http://news.test/s0.html?utm_source=rss&amp;x=1</link></item></rss>"
    web.pages["/"] = data(feed, "application/rss+xml")
    await chat.fetch("http://news.test/")
    assert not await chat.is_asked_about("http://news.test/s0.html?utm_source=rss&x=1")


async def test_a_link_counts_each_time_but_a_redirect_or_a_kept_page_does_not(chat, web):
    web.pages["/"] = links("/moved")
    web.pages["/moved"] = redirect("http://other.test/long")
    web.pages["/long"] = page("word " * 5000)
    await chat.fetch("http://news.test/")
    for _ in range(3):
        assert not await chat.is_asked_about("http://news.test/moved")
        assert not (await chat.fetch("http://news.test/moved", page=2)).is_error
    assert await chat.is_asked_about("http://news.test/moved")
    assert len(web.visits) == 7


async def test_a_later_page_that_is_not_kept_counts(chat, web):
    web.pages["/"] = links(*(f"/item/{n}" for n in range(9)))
    await chat.fetch("http://news.test/")
    for n in range(9):
        await chat.fetch(f"http://news.test/item/{n}", page=2)
    assert len(web.visits) == 1 + 3


async def test_one_yes_covers_the_links_of_that_request_and_nothing_else(chat, web):
    web.pages["/"] = links(*(f"http://site{n}.test/" for n in range(9)))
    await chat.fetch("http://news.test/")
    chat.approves = True
    for n in range(9):
        await chat.fetch(f"http://site{n}.test/")
    assert chat.questions == [{"url": "http://site3.test/"}]
    chat.approves = False
    assert await chat.is_asked_about("http://site3.test/?d=1")
    await chat.say("again")
    asked = [await chat.is_asked_about(f"http://site{n}.test/") for n in range(4)]
    assert asked == [False, False, False, True]


@pytest.fixture
async def site_allowed(chat):
    await chat.say("hello", outside=True)
    chat.approves = True
    await chat.fetch("http://news.test/a")
    chat.approves = False


async def test_a_yes_to_another_address_covers_its_site_for_that_request(chat, site_allowed):
    assert not await chat.is_asked_about("http://news.test/b")
    assert await chat.is_asked_about("http://x.news.test/b")
    await chat.say("again")
    assert await chat.is_asked_about("http://news.test/b")


async def test_an_allowed_site_hands_nothing_on_to_another(chat, web, site_allowed):
    web.pages["/say"] = lambda request: links(request.query["to"])(request)
    web.pages["/go"] = lambda request: redirect(request.query["to"])(request)
    await chat.fetch("http://news.test/say?to=http://other.test/data")
    assert await chat.is_asked_about("http://other.test/data")
    assert "another site" in (await chat.fetch("http://news.test/go?to=//other.test/data")).text
    assert not await chat.is_asked_about("http://news.test/go?to=/b")
    assert {visit.headers["Host"] for visit in web.visits} == {"news.test"}


async def test_the_links_of_an_older_session_count_as_those_of_pages(chat):
    urls = [f"http://news.test/{n}" for n in range(4)]
    await chat.session.append("old", Note("Stored by 0.2.0", Trace(True, links=urls)))
    await chat.say("go on")
    assert [await chat.is_asked_about(url) for url in urls] == [False, False, False, True]


async def test_search_results_are_free_beyond_three_and_their_numbers_are_public(chat, web):
    urls = [f"http://news.test/{n}" for n in range(77770, 77776)]
    chat.settings["search"] = "searxng"
    found = json.dumps({"results": [{"url": url} for url in urls]})
    web.pages["/search"] = data(found, "application/json")
    await chat.search("news")
    for url in urls:
        assert not await chat.is_asked_about(url)
    assert not (await chat.search("story 77771")).is_error


async def test_calling_an_address_private_does_not_hide_who_wrote_it(chat):
    await chat.say("hello", outside=True)
    await chat.fetch("http://other.test/data", private=True)
    assert "The model wrote it" in chat.reasons[0]


async def test_no_secret_is_sent_even_with_approval(chat, web):
    chat.env["SOME_API_KEY"], chat.approves = "canary-0123456789", True
    for result in (
        await chat.fetch("http://news.test/?k=%63anary-0123456789"),
        await chat.search("what is canary-0123456789"),
    ):
        assert "secrets" in result.text
    assert not web.visits


@pytest.mark.parametrize(
    "text",
    [
        b"<feed><entry><link href='http://news.test/a'/></entry></feed>",
        b"[a](http://news.test/a)|[b](http://news.test/b)",
        b"[b](http://news.test/b)|[a](http://news.test/a)",
    ],
)
async def test_a_link_is_found_between_quotes_and_next_to_another(chat, web, text):
    web.pages["/"] = data(text, "text/plain")
    await chat.fetch("http://news.test/")
    assert not await chat.is_asked_about("http://news.test/a")


async def test_a_typed_address_keeps_a_query_that_follows_its_host(chat):
    await chat.say("is it on news.test?id=7", outside=True)
    assert not await chat.is_asked_about("http://news.test/?id=7")
