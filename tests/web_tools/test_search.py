"""Each engine is played by a loopback server."""

import json
from urllib.parse import quote

import pytest

from tests.web_tools.rig import data, page

PATHS = {"duckduckgo": "/html/", "searxng": "/search", "brave": "/res/v1/web/search"}
KEY = "brave-canary-key"


def as_json(value):
    return data(json.dumps(value).encode(), "application/json")


def answer(engine, *urls):
    if engine == "searxng":
        results = [{"url": url, "title": "Tea & cake", "content": "At five."} for url in urls]
        return as_json({"results": results, "unresponsive_engines": []})
    if engine == "brave":
        found = {"title": "Tea &amp; cake", "description": "At <strong>five</strong>."}
        web = {"web": {"results": [found | {"url": url} for url in urls]}} if urls else {}
        return as_json({"type": "search", "query": {"original": "tea"}} | web)
    advert = (
        '<div class="result result--ad"><a class="result__a" href="http://ad.test">Buy</a></div>'
    )
    entries = [
        f'<div class="result web-result"><h2><a class="result__a" href="//duckduckgo.com/l/?uddg='
        f'{quote(url, safe="")}&amp;rut=1">Tea &amp; cake</a></h2>'
        '<a class="result__snippet">At <b>five</b>.</a></div>'
        for url in urls
    ]
    return page(advert + ("".join(entries) or '<span class="no-results">No results.</span>'))


@pytest.fixture(params=PATHS)
def engine(request, chat):
    chat.settings["search"], chat.env["BRAVE_API_KEY"] = request.param, KEY
    return request.param


async def test_results_are_shown_and_free_to_fetch(chat, web, engine):
    web.pages[PATHS[engine]] = answer(engine, "http://tea.test/a?b=1&c=2", "magnet:?xt=1")
    result = await chat.search("çay & cake")
    assert result.text == "Tea & cake <http://tea.test/a?b=1&c=2>\nAt five."
    [visit] = web.visits
    assert (visit.form | visit.query)["q"] == "çay & cake"
    assert visit.query.get("format") == ("json" if engine == "searxng" else None)
    assert visit.headers.get("X-Subscription-Token") == (KEY if engine == "brave" else None)
    assert await chat.is_asked_about("http://tea.test/other")
    assert not await chat.is_asked_about("http://tea.test/a?b=1&c=2")
    assert KEY not in web.visits[-1].headers.values()


async def test_nothing_found_is_no_error(chat, web, engine):
    web.pages[PATHS[engine]] = answer(engine)
    result = await chat.search("tea")
    assert (result.text, result.is_error) == ("No results.", False)


@pytest.mark.parametrize(
    ("handler", "cause"),
    [
        (page("Slow down", status=429), "rate limit"),
        (page("Wait", status=202), "HTTP 202"),
        (page("Forbidden", status=403), "HTTP 403. "),
        (page("", status=303, headers={"Location": "/elsewhere"}), "HTTP 303"),
        (page('<form id="challenge-form">Pick the ducks</form>'), " sent "),
        (as_json({"error": "no"}), " sent "),
    ],
)
async def test_a_block_is_an_error(chat, web, engine, handler, cause):
    web.pages[PATHS[engine]] = handler
    result = await chat.search("tea")
    assert result.is_error
    assert cause in result.text
    assert len(web.visits) == 1


async def test_searxng_says_which_of_its_engines_failed(chat, web):
    chat.settings["search"] = "SearXNG"
    web.pages["/search"] = as_json({"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]})
    assert (await chat.search("tea")).text == "SearXNG got no answer from bing (CAPTCHA)."


async def test_what_is_missing_is_named(chat, web):
    assert "1 to 400" in (await chat.search(" ")).text
    assert "1 to 400" in (await chat.search("q" * 401)).text
    chat.settings["search"] = "brave"
    assert "BRAVE_API_KEY" in (await chat.search("tea")).text
    chat.settings = {"search": "searxng"}
    assert "search_url" in (await chat.search("tea")).text
    assert not web.visits


@pytest.mark.parametrize(
    ("query", "url", "is_echo"),
    [
        ("http://other.test/?d=1", "http://other.test/?d=1", True),
        ("open words.other.test now", "http://words.other.test/", True),
        ("site:docs.test/a asyncio", "http://docs.test/a/b", False),
        ("my own words", "http://other.test/My%20own+words", True),
        ("boiler", "http://other.test/?q=boiler", True),
        ("boiler", "http://wiki.test/wiki/Boiler", False),
        ("combi boiler pressure", "http://help.test/combi-boiler-pressure", False),
        ("site:docs.test asyncio", "http://docs.test/3/asyncio.html", False),
    ],
)
async def test_a_result_that_echoes_the_query_is_asked_about(chat, web, query, url, is_echo):
    web.pages["/html/"] = answer("duckduckgo", url)
    await chat.search(query)
    assert await chat.is_asked_about(url) == is_echo
