"""HTTPS through a tunnel that leads to the test's own server, whatever address it is asked for."""

import asyncio

import pytest

from tests.support.network import make_certificate
from tests.web_tools.rig import PUBLIC


@pytest.fixture
def certificate(tmp_path, home):
    """A server's context for news.test, which the client trusts."""
    (home / ".env").write_text(f"SSL_CERT_FILE={tmp_path}/cert.pem")
    return make_certificate(tmp_path, "news.test")


async def test_the_tunnel_goes_to_the_address_and_the_certificate_must_fit_the_name(
    chat, dns, certificate
):
    heard = []

    async def tunnel(reader, writer):
        try:
            heard.append((await reader.readuntil(b"\r\n\r\n")).decode())
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await writer.start_tls(certificate)
            heard.append((await reader.readuntil(b"\r\n\r\n")).decode())
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n")
            writer.write(b"Content-Length: 5\r\n\r\nHello")
        except (OSError, asyncio.IncompleteReadError):
            heard.append("refused")
        writer.close()

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as proxy:
        chat.env = {"HTTPS_PROXY": f"http://me:word@127.0.0.1:{proxy.sockets[0].getsockname()[1]}"}
        chat.settings["trust_proxy"] = False
        dns.update({"news.test": PUBLIC, "other.test": PUBLIC})
        await chat.say("news.test and other.test")
        assert (await chat.fetch("news.test")).text == "https://news.test/\n\nHello"
        assert "certificate is not valid" in (await chat.fetch("other.test")).text
    connect, request, *_ = heard
    assert connect.startswith(f"CONNECT {PUBLIC}:443 ")
    assert "Proxy-Authorization" in connect
    assert "Host: news.test\r\n" in request
    assert "Authorization" not in request
