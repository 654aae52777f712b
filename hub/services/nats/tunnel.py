"""A NATS client that reaches its server through an HTTP proxy, which the SDK cannot."""

import asyncio
import base64
from collections.abc import Mapping
from urllib.parse import unquote, urlsplit

from nats.aio.client import DEFAULT_BUFFER_SIZE, Client, Srv
from nats.aio.transport import TcpTransport

from tau_core.hosts import is_private_url
from tau_core.http import proxy_for
from tau_core.tls import tls_context


def make_client(url: str, env: Mapping[str, str]) -> Client:
    """This blocks while it loads the certificates. A bus at home is reached directly."""
    proxy = None if is_private_url(url) else proxy_for(f"https://{urlsplit(url).netloc}", env)
    client = _TunnelledClient(proxy) if proxy else Client()
    client.options["tls"] = tls_context(env)  # as an argument, it would make TLS compulsory
    return client


class _TunnelledClient(Client):
    def __init__(self, proxy: str) -> None:
        super().__init__()
        self._proxy = urlsplit(proxy)

    async def _connect_to_server(self, s: Srv) -> None:
        proxy, is_secure = self._proxy, self._proxy.scheme == "https"
        lines = [f"CONNECT {s.uri.netloc} HTTP/1.1", f"Host: {s.uri.netloc}"]
        if proxy.username is not None:
            login = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
            lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
        async with asyncio.timeout(self.options["connect_timeout"]):
            reader, writer = await asyncio.open_connection(
                proxy.hostname,
                proxy.port or (443 if is_secure else 80),
                ssl=self.options["tls"] if is_secure else None,
                limit=DEFAULT_BUFFER_SIZE,
            )
            try:
                writer.write("\r\n".join([*lines, "", ""]).encode())
                await _read_consent(reader)
            except BaseException:
                writer.close()
                raise
        self._transport = transport = TcpTransport()  # type: ignore[no-untyped-call]
        transport._bare_io_reader = transport._io_reader = reader
        transport._bare_io_writer = transport._io_writer = writer


async def _read_consent(reader: asyncio.StreamReader) -> None:
    try:
        head = await reader.readuntil(b"\r\n\r\n")
    except (asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        raise ConnectionError("the proxy gave no answer") from None
    if (status := head.partition(b" ")[2][:3].decode("ascii", "replace")) != "200":
        raise ConnectionError(
            f"the proxy answered HTTP {status}. To go round it, put the server in NO_PROXY"
        )
