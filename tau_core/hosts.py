"""One spelling for every host, and which are private. Nothing here touches the network."""

import re
import socket
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_NUMBER = re.compile(r"\d+|0x[0-9a-f]*")
_LOCAL_SUFFIXES = (".localhost", ".localdomain", ".local", ".internal", ".lan", ".home.arpa")
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")  # older Pythons call most of it global


def as_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def is_private(host: str) -> bool:
    """Whether an address, or a name by its look alone, is anything but the public internet."""
    address = as_address(host)
    if address is None:
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_private(str(inner))
        return not (address in _GLOBAL_UNICAST and address.is_global)
    return not address.is_global or address.is_multicast or address in _PROTOCOL_ASSIGNMENTS


@lru_cache(maxsize=64)
def is_private_url(url: str) -> bool:
    try:
        return is_private(plain_host(urlsplit(url).hostname or ""))
    except (ValueError, OSError):
        return False


def plain_host(host: str) -> str:
    """``host`` is in lower case. One that is not valid raises ``ValueError`` or ``OSError``."""
    if ":" in host:
        return str(IPv6Address(host))
    host = host.removesuffix(".")
    if not _NAME.fullmatch(host):
        raise ValueError(host)
    if _NUMBER.fullmatch(host.rpartition(".")[2]):  # 127.1, 0x7f000001 and the like
        return socket.inet_ntoa(socket.inet_aton(host))
    return host


def without_login(netloc: str) -> str:
    return netloc.rpartition("@")[2]
