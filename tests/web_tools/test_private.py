"""Private addresses, played by loopback servers; every name is answered by the ``dns`` fixture."""

import pytest

from tests.web_tools.rig import PUBLIC, links, redirect


@pytest.mark.parametrize("host", ["127.0.0.1", "0x7f.1", "localhost", "nas.test"])
async def test_even_the_owners_own_url_is_asked_about(chat, local, dns, host):
    chat.env, url = {}, f"http://{host}:{local.port}/"
    dns.update({"nas.test": "127.0.0.1", "localhost": "127.0.0.1"})
    await chat.say(url)
    assert await chat.is_asked_about(url)
    assert not local.visits
    chat.approves = True
    assert "A plain page." in (await chat.fetch(url)).text


async def test_so_is_a_link(chat, web, local):
    web.pages["/"] = links(local.url)
    await chat.fetch("http://news.test/")
    assert await chat.is_asked_about(local.url)


async def test_one_private_answer_among_others_is_enough(chat, dns):
    chat.settings["trust_proxy"], dns["news.test"] = False, f"{PUBLIC} 127.0.0.1"
    assert await chat.is_asked_about("http://news.test/")


@pytest.mark.parametrize("approved", [False, True])
@pytest.mark.parametrize("host", ["127.0.0.1", "nas.test"])
async def test_a_redirect_sends_nothing_there_and_says_how_to_ask(
    chat, web, local, dns, host, approved
):
    chat.settings["trust_proxy"], chat.approves = False, True
    dns.update({"news.test": PUBLIC, "nas.test": "127.0.0.1"})
    target = f"http://{host}:{local.port}/admin"
    web.pages["/"] = redirect(target)
    result = await chat.fetch("http://news.test/", private=approved)
    assert result.is_error
    assert target in result.text
    assert "private=true" in result.text
    assert not local.visits
    assert not (await chat.fetch(target, private=True)).is_error
    assert chat.questions[-1] == {"url": target, "private": True}


async def test_an_approval_covers_one_server(chat, web, local):
    chat.approves = True
    web.pages = {"/": redirect("/next"), "/away": redirect(local.url)}
    assert (await chat.fetch(web.url)).text == f"{web.url}/next\n\nA plain page."
    assert "nothing was sent" in (await chat.fetch(f"{web.url}/away")).text
    assert not local.visits


async def test_an_approval_does_not_come_back_from_elsewhere(chat, web, local):
    chat.approves = True
    local.pages["/"] = redirect("http://news.test/")
    web.pages["/"] = redirect(f"{local.url}/admin")
    assert "nothing was sent" in (await chat.fetch(local.url)).text
    assert [visit.target for visit in local.visits] == ["/"]


async def test_a_name_that_turns_private_after_the_gate_is_not_reached(chat, local, dns):
    chat.env, url = {}, f"http://news.test:{local.port}/"
    dns["news.test"] = [PUBLIC, "127.0.0.1"]
    assert "private=true" in (await chat.fetch(url)).text
    assert not local.visits
    assert not chat.questions


async def test_the_connection_uses_the_answer_that_was_checked(chat, local, dns):
    chat.env, chat.approves, dns["nas.test"] = {}, True, ["127.0.0.1"]
    assert not (await chat.fetch(f"http://nas.test:{local.port}/", private=True)).is_error
    assert dns.asked == ["nas.test"]


async def test_a_proxy_is_given_the_address_that_was_checked(chat, web, dns):
    chat.settings["trust_proxy"], dns["news.test"] = False, PUBLIC
    assert not await chat.is_asked_about("http://news.test/a?b=c")
    [visit] = web.visits
    assert (visit.target, visit.headers["Host"]) == (f"http://{PUBLIC}/a?b=c", "news.test")


async def test_a_name_that_only_the_proxy_knows_is_asked_about(chat, web):
    chat.settings["trust_proxy"] = False
    assert await chat.is_asked_about("http://news.test/")
    chat.approves = True
    await chat.fetch("http://news.test/")
    assert [visit.target for visit in web.visits] == ["http://news.test/"]


async def test_a_trusted_proxy_does_the_look_up(chat, dns):
    assert not await chat.is_asked_about("http://news.test/")
    assert not dns.asked
