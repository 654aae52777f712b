"""The HTTP client for everything that tau calls out to."""

import ipaddress
import ssl
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

import aiohttp

from tau_core.errors import ConfigError
from tau_core.tls import is_pythons_default, tls_context

KEEPALIVE_S = 60
MAX_HEADER_BYTES = 2**17  # real sites send lines of 34 kB, four times what aiohttp takes


def open_client(url: str, env: Mapping[str, str]) -> aiohttp.ClientSession:
    """A client for the server at ``url``, with no time limit: each request sets its own."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEPALIVE_S, ssl=trust(env)),
        cookie_jar=aiohttp.DummyCookieJar(),
        proxy=proxy_for(url, env),  # trust_env would look it up in a thread on every request
        timeout=aiohttp.ClientTimeout(),
        max_line_size=MAX_HEADER_BYTES,
        max_field_size=MAX_HEADER_BYTES,
    )


def trust(env: Mapping[str, str]) -> ssl.SSLContext | bool:
    """A connector's ``ssl``. aiohttp has loaded Python's default already."""
    return is_pythons_default(env) or tls_context(env)


def proxy_variable(scheme: str, env: Mapping[str, str]) -> str:
    return env.get(f"{scheme}_proxy") or env.get(f"{scheme.upper()}_PROXY", "")


def proxy_for(url: str, env: Mapping[str, str]) -> str | None:
    """The proxy that the usual variables name for ``url``. Loopback never uses one."""
    target = urlsplit(url)
    proxy = proxy_variable(target.scheme, env) or proxy_variable("all", env)
    if not proxy or is_loopback(target.hostname or ""):
        return None
    direct = proxy_variable("no", env).lower().replace(",", " ").split()
    if any(_covers(entry, target) for entry in direct):
        return None
    return _checked(proxy if "://" in proxy else f"http://{proxy}")


def _covers(entry: str, target: SplitResult) -> bool:
    """An entry of ``NO_PROXY`` is a range of addresses, or a domain with or without a port."""
    host, domain = target.hostname or "", entry.lstrip("*.")
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    names = (host, target.netloc.rpartition("@")[2].lower())
    return entry == "*" or any(f".{name}".endswith(f".{domain}") for name in names if domain)


def _checked(proxy: str) -> str:
    """A library's own complaint would quote the URL, and with it the password."""
    try:
        parts = urlsplit(proxy)
        is_valid = (
            parts.hostname and parts.port != 0 and proxy.count("@") == parts.netloc.count("@")
        )
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ConfigError(
            "The proxy's URL is not valid. Write http://USER:PASSWORD@HOST:PORT, "
            "with signs such as / and # in the password as %2F and %23."
        )
    if parts.scheme not in ("http", "https"):
        raise ConfigError(
            f"A {parts.scheme} proxy is not supported. Set HTTPS_PROXY to an HTTP proxy."
        )
    return proxy


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
