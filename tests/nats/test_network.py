"""A bus behind the proxy and under the certificate that ``.env`` names."""

import ssl

import pytest

from hub.services.nats.connection import Connection, Offline
from tau_core.config.env import load_env
from tests.support.network import HOST, Office


@pytest.fixture
async def office(home, server):
    async with Office(home) as network:
        tls = f'tls {{ cert_file: "{home}/cert.pem", key_file: "{home}/key.pem" }}'
        await server.start(tls, tls=ssl.create_default_context(cafile=home / "cert.pem"))
        network.port = server.port
        yield network


@pytest.mark.parametrize("is_at_home", [True, False])
async def test_only_a_bus_outside_goes_through_the_proxy(office, server, home, is_at_home):
    heard = []

    async def echo(client):
        subscription = await client.subscribe("echo")
        await client.publish("echo", b"hello")
        heard.append((await subscription.next_msg(20)).data)

    url = server.url if is_at_home else f"tls://{HOST}:4222"
    await Connection(url, load_env(home / ".env", {})).use(echo)
    assert heard == [b"hello"]
    assert office.tunnels == ([] if is_at_home else [f"{HOST}:4222"])


async def test_a_proxys_refusal_is_named(office):
    env = {"HTTPS_PROXY": office.proxy.replace("me:", "you:")}
    with pytest.raises(Offline, match="the proxy answered HTTP 407"):
        await Connection(f"tls://{HOST}", env).use(None)
