"""The addresses that a name stands for."""

import asyncio
import socket
from collections.abc import Mapping
from ipaddress import ip_address, ip_network

import aiohttp
from pydantic import BaseModel, ValidationError

from tau_core.hosts import as_address, is_private
from tau_core.http import open_client
from tau_core.tools.web.transfer import MEGABYTE, read_body

DNS_WITHIN_S = 5
HOME_PREFIX_BITS = 56  # what a provider usually gives one home

# Clash, Surge and their like answer every name from here, and look it up when it is connected to.
_PLACEHOLDERS = ip_network("198.18.0.0/15")


class _Record(BaseModel):
    data: str


class _DnsAnswer(BaseModel):
    Answer: list[_Record] = []


async def look_up(host: str, dns_url: str, env: Mapping[str, str]) -> list[str]:
    """A placeholder could lead anywhere, so it gives way to the name's real addresses.

    If none is found it stays, and counts as private.
    """
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        return []
    addresses = [str(address[0]) for *_, address in found]
    if not is_private(host) and any(ip_address(each) in _PLACEHOLDERS for each in addresses):
        return await _ask_over_https(host, dns_url, env) or addresses
    return addresses


def is_neighbour(address: str) -> bool:
    """Whether a public IPv6 address is in this machine's own network, as a home's devices are."""
    if ":" not in address:
        return False
    try:
        with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as probe:
            probe.connect((address, 9))  # picks a route, and sends nothing
            own = probe.getsockname()[0].partition("%")[0]
    except OSError:
        return False
    return ip_address(address) in ip_network((own, HOME_PREFIX_BITS), strict=False)


async def _ask_over_https(host: str, url: str, env: Mapping[str, str]) -> list[str]:
    try:
        async with (
            asyncio.timeout(DNS_WITHIN_S),
            open_client(url, env) as client,
            client.get(
                url, params={"name": host, "type": "A"}, headers={"Accept": "application/dns-json"}
            ) as response,
        ):
            answer = _DnsAnswer.model_validate_json(await read_body(response, MEGABYTE))
    except (aiohttp.ClientError, TimeoutError, ValidationError):
        return []
    return [record.data for record in answer.Answer if as_address(record.data)]
