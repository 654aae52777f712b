"""tau's proxy and certificates, for libraries and programs that make their own connections.

Each of these may block while it reads the certificates.
"""

import inspect
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

from tau_core.http import proxy_for, proxy_variable
from tau_core.secrets import scrub
from tau_core.tls import bundle_file, tls_context

SDK_TIMEOUT_S = 600
SDK_CONNECT_WITHIN_S = 10

_LOOPBACK = "localhost,127.0.0.1,::1"
_BUNDLE_NAMES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def httpx_options(httpx: ModuleType, url: str, env: Mapping[str, str]) -> dict[str, Any]:
    """For a client or transport of ``httpx`` or ``httpx2`` that talks to ``url``."""
    proxy: Any = proxy_for(url, env)
    if proxy and proxy.startswith("https:"):
        proxy = httpx.Proxy(proxy, ssl_context=tls_context(env))
    return {"proxy": proxy, "verify": tls_context(env), "trust_env": False}


def provider_client(kind: Any, url: str, env: Mapping[str, str]) -> Any:
    """The ``http_client`` for a pydantic-ai provider of this kind, or None if it takes none."""
    parameter = inspect.signature(kind).parameters.get("http_client")
    if parameter is None:
        return None
    httpx = import_module("httpx" if str(parameter.annotation).startswith("httpx.") else "httpx2")
    timeout = httpx.Timeout(SDK_TIMEOUT_S, connect=SDK_CONNECT_WITHIN_S)
    return httpx.AsyncClient(timeout=timeout, **httpx_options(httpx, url, env))


def route_boto_client(client: Any, env: Mapping[str, str]) -> None:
    """pydantic-ai builds the client, and has no argument for either."""
    from botocore.httpsession import URLLib3Session  # type: ignore[import-untyped]

    config, proxy = client.meta.config, proxy_for(client.meta.endpoint_url, env)
    bundle = bundle_file(env)
    client._endpoint.http_session = URLLib3Session(
        verify=env.get("AWS_CA_BUNDLE") or bundle or client._endpoint.http_session._verify,
        proxies={"http": proxy, "https": proxy} if proxy else {},
        proxies_config={"proxy_ca_bundle": bundle},
        timeout=(config.connect_timeout, config.read_timeout),
    )


def network_variables(env: Mapping[str, str]) -> dict[str, str]:
    """As other programs read them. A proxy's password is among them."""
    proxies = {
        f"{scheme}_proxy": proxy
        for scheme in ("http", "https", "all")
        if (proxy := proxy_variable(scheme, env))
    }
    if proxies:
        direct = proxy_variable("no", env)
        proxies["no_proxy"] = "*" if direct == "*" else f"{direct},{_LOOPBACK}".lstrip(",")
    bundle = bundle_file(env)
    certificates = dict.fromkeys(_BUNDLE_NAMES, bundle) if bundle else {}
    return proxies | {name.upper(): value for name, value in proxies.items()} | certificates


def child_network_variables(env: Mapping[str, str]) -> dict[str, str]:
    """For a program that is not tau's own, which gets no password."""
    return {name: value for name, value in network_variables(env).items() if scrub(value) == value}
