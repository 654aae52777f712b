"""The connection to a checked address, direct or through the owner's proxy."""

import asyncio
import contextlib
import ssl
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping

from yarl import URL

from tau_core.errors import TauError
from tau_core.sandbox.network_hook import Headers
from tau_core.sandbox.proxy_peer import Peer, without
from tau_core.tls import tls_context
from tau_core.tools.web.addresses import host_of
from tau_core.tools.web.download import Route

CONNECT_WITHIN_S = 10  # for each address


@contextlib.asynccontextmanager
async def tunnel(route: Route, env: Mapping[str, str]) -> AsyncIterator[Peer]:
    """Bytes to and from the host itself."""
    async with _first_hop(route, env) as peer:
        if route.proxy:
            target = _authority(route)
            await peer.send_request("CONNECT", target, [("host", target), *_login(route.proxy)])
            await peer.send_body(b"")
            if (status := (await peer.response()).status_code) >= 300:
                raise TauError(f"the owner's proxy answered HTTP {status}")
        yield peer


@contextlib.asynccontextmanager
async def requesting(
    route: Route, env: Mapping[str, str], method: str, target: str, headers: Headers
) -> AsyncIterator[Peer]:
    """The host, which has been sent a request's head."""
    url = route.url
    own = [("host", url.host_port_subcomponent or ""), ("connection", "close")]
    headers = [*own, *without(headers, dict(own))]
    async with (tunnel if url.scheme == "https" else _first_hop)(route, env) as peer:
        if url.scheme == "https":
            await peer.writer.start_tls(await _trusted(env), server_hostname=host_of(url))
            peer.start_over()
        elif route.proxy:
            target, headers = f"http://{_authority(route)}{target}", headers + _login(route.proxy)
        await peer.send_request(method, target, headers)
        yield peer


@contextlib.asynccontextmanager
async def _first_hop(route: Route, env: Mapping[str, str]) -> AsyncIterator[Peer]:
    url = URL(route.proxy) if route.proxy else route.url
    secure = await _trusted(env) if route.proxy and url.scheme == "https" else None
    *others, last = [host_of(url)] if route.proxy else route.addresses

    async def connect(address: str) -> Peer:
        async with asyncio.timeout(CONNECT_WITHIN_S):
            return Peer(*await asyncio.open_connection(address, url.port, ssl=secure))

    for address in others:
        with contextlib.suppress(OSError):
            peer = await connect(address)
            break
    else:
        try:
            peer = await connect(last)
        except OSError:
            if route.proxy:
                raise TauError("the owner's proxy cannot be reached") from None
            raise
    try:
        yield peer
    finally:
        peer.writer.transport.abort()


async def _trusted(env: Mapping[str, str]) -> ssl.SSLContext:
    return await asyncio.to_thread(tls_context, env)


def _authority(route: Route) -> str:
    """Given the name, a proxy would look it up again. IPv4 is what every proxy can reach."""
    host = min(route.addresses or [host_of(route.url)], key=lambda address: ":" in address)
    return f"[{host}]:{route.url.port}" if ":" in host else f"{host}:{route.url.port}"


def _login(proxy: str) -> Headers:
    url = URL(proxy)
    login = b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
    return [("proxy-authorization", f"Basic {login}")] if url.user or url.password else []
