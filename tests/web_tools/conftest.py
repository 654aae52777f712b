import ipaddress
import socket

import pytest

from tests.web_tools.rig import Chat, Internet


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """Stands in for the system's resolver, and lets no socket leave this machine."""

    class Names(dict):
        """From a name to its address, or to a list of successive answers."""

    names, connect = Names(), socket.socket.connect
    names.asked = []

    def getaddrinfo(host, port, *_, **__):
        names.asked.append(host)
        answer = names.get(host, host if host == "127.0.0.1" else None)
        answer = answer.pop(0) if isinstance(answer, list) else answer
        if answer is None:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (a, port or 0)) for a in answer.split()]

    def connect_to_loopback(self, address):
        assert ipaddress.ip_address(address[0]).is_loopback
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(socket.socket, "connect", connect_to_loopback)
    return names


@pytest.fixture
async def web():
    async with Internet() as internet:
        yield internet


@pytest.fixture
async def local():
    """A second server, for what must not be reached unasked."""
    async with Internet() as server:
        yield server


@pytest.fixture
async def chat(home, web):
    async with Chat(home, web) as conversation:
        yield conversation
