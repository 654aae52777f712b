"""What real sites and networks do that a tidy server does not."""

import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from aiohttp import web as server

from tau_core.config.env import load_env
from tau_core.tools.web import names
from tests.support.network import HOST, Office
from tests.web_tools.rig import PUBLIC, data, page
from tests.web_tools.test_fetch import PDF, URL
from tests.web_tools.test_search import answer, as_json

CALENDAR = "BEGIN:VCALENDAR\r\nSUMMARY:Meeting 0\r\nEND:VCALENDAR"
PLACEHOLDER = "198.18.0.7"


def raw(head, body):
    def handler(request):
        request.transport.write(b"HTTP/1.1 200 OK\r\n%sConnection: close\r\n\r\n%s" % (head, body))
        request.transport.close()
        return server.Response()

    return handler


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("iso-8859-1", "cp1252", "It’s €5 – “ok”"),
        ("shift_jis", "cp932", "明日は晴れです①"),
        ("gb2312", "gb18030", "明天是晴天，镕𠮷"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("latin-1", "cp1252", "It’s €5"),
        ("cp932", "cp932", "晴れ①"),
        ("euc_kr", "cp949", "똠방각하"),
        ("euc-jp", "euc_jis_2004", "晴れ①"),
    ],
)
async def test_a_label_means_what_it_means_to_a_browser(chat, web, label, codec, text):
    await chat.say(URL)
    for start, content_type in [
        ("", f"text/plain; charset={label}"),
        (f'<meta charset="{label}"><p>', "text/html"),
        (f'<meta http-equiv=Content-Type content="text/html; charset={label}">', "text/html"),
        (f"<?xml version='1.0' encoding='{label}'?><rss>", "application/rss+xml"),
    ]:
        web.pages["/"] = data((start + text).encode(codec), content_type)
        assert (await chat.fetch(URL)).text.endswith(text)


@pytest.mark.parametrize(
    ("handler", "text"),
    [
        (data(CALENDAR.encode(), "application/octet-stream"), CALENDAR),
        (data("Çay".encode("utf-16"), "application/force-download"), "Çay"),
        (data("\ufeffÇay".encode(), "text/plain; charset=iso-8859-1"), "Çay"),
        (data("Çay".encode(), "text/plain; charset=utf8mb4"), "Çay"),
        (data("<meta charset=utf-16><p>Çay".encode(), "text/html"), "Çay"),
        (data(PDF, "binary/octet-stream"), "Bleed it: http://news.test/how"),
        (raw(b"", b"<!DOCTYPE html><p>Tea"), "Tea"),
        (page("Tea", headers={"Content-Security-Policy": "x" * 34_000}), "Tea"),
    ],
)
async def test_an_odd_answer_is_read(chat, web, handler, text):
    web.pages["/"] = handler
    result = await chat.fetch(URL)
    assert (result.text.splitlines()[-1], result.is_error) == (text.splitlines()[-1], False)


async def test_a_redirects_cookie_goes_back_to_its_site_within_one_fetch(chat, web, dns):
    def door(request):
        if request.cookies.get("pass") == "a=/b":
            return server.Response(status=302, headers={"Location": "http://other.test/in"})
        return server.Response(status=302, headers={"Location": "/", "Set-Cookie": "pass=a=/b"})

    chat.settings["trust_proxy"], web.pages["/"] = False, door
    dns.update({"news.test": PUBLIC, "other.test": PUBLIC})
    await chat.say(URL)
    for _ in range(2):
        assert (await chat.fetch(URL)).text.endswith("A plain page.")
    assert [visit.headers.get("Cookie") for visit in web.visits] == [None, "pass=a=/b", None] * 2


@pytest.fixture
def clash(chat, local, dns):
    """Every name gets a placeholder, and ``local`` plays DNS over HTTPS."""
    chat.settings |= {"trust_proxy": False, "dns_url": f"{local.url}/dns"}
    dns.update(dict.fromkeys(["news.test", "nas.lan"], PLACEHOLDER))

    def really(*addresses):
        local.pages["/dns"] = as_json({"Answer": [{"data": each} for each in addresses]})

    return really


async def test_a_placeholder_gives_way_to_the_real_address(chat, web, local, clash):
    clash("cdn.test.", PUBLIC)
    assert not await chat.is_asked_about(URL)
    assert [visit.target for visit in web.visits] == [f"http://{PUBLIC}/"]
    assert local.visits[0].query == {"name": "news.test", "type": "A"}


@pytest.mark.parametrize("addresses", [["192.168.1.1"], [PUBLIC, "10.0.0.1"], [], None])
async def test_a_placeholder_does_not_open_the_lan(chat, web, clash, addresses):
    if addresses is not None:  # otherwise the answer is no JSON
        clash(*addresses)
    assert await chat.is_asked_about(URL)
    assert not web.visits


async def test_a_name_at_home_is_told_to_nobody(chat, local, clash):
    chat.approves = True
    await chat.fetch("http://nas.lan/")
    await chat.fetch(f"http://{PLACEHOLDER}/")
    assert len(chat.questions) == 2
    assert not local.visits


async def test_a_device_at_home_with_a_public_ipv6_address_is_asked_about(chat, dns, monkeypatch):
    class Routed(socket.socket):
        """This machine's own address on the way to any other."""

        def connect(self, address):
            pass

        def getsockname(self):
            return ("2a01:4f8:1:100::5", 0, 0, 0)

    simulated = SimpleNamespace(**vars(socket) | {"socket": lambda *_: Routed()})
    monkeypatch.setattr(names, "socket", simulated)
    dns.update({"nas.test": "2a01:4f8:1:101::9", "news.test": f"2a01:4f8:2::9 {PUBLIC}"})
    chat.settings["trust_proxy"] = False
    await chat.say(f"{URL} and http://nas.test/")
    assert await chat.is_asked_about("http://nas.test/")
    assert not await chat.is_asked_about(URL)


async def test_duckduckgo_is_asked_as_a_browser_asks(chat, web):
    web.pages["/html/"] = answer("duckduckgo", "http://tea.test/")
    assert "tea.test" in (await chat.search("tea")).text
    assert "tau" not in web.visits[0].headers["User-Agent"]


def test_its_library_stays_out_of_the_hub():
    code = "import sys, tau_core.tools.web.search; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"ddgs", "primp", "lxml"} & set(modules)


async def test_both_tools_use_the_proxy_and_certificate_in_env(chat, home, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    async with Office(home) as office:
        chat.env, chat.settings["search_url"] = load_env(home / ".env", {}), office.url
        assert (await chat.fetch(office.url)).text.endswith("Hello")
        office.answer = answer("duckduckgo", "http://tea.test/")
        assert "tea.test" in (await chat.search("tea")).text
        assert office.tunnels == [f"{HOST}:443"] * 2

        (home / ".env").unlink()
        chat.env = {"HTTPS_PROXY": office.proxy}
        assert "certificate is not valid" in (await chat.search("tea")).text
        chat.env = {"HTTPS_PROXY": office.proxy.replace("me:", "you:")}
        assert (await chat.search("tea")).text.endswith("not be reached through the proxy.")
