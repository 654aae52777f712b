import pytest

from tests.crashes.chats import CHATS


@pytest.fixture(params=CHATS, ids=lambda kind: kind.service)
async def chat(request, hub):
    """With ``hub`` set up for this channel alone, but not started."""
    hub.settings["components"] = {"hub": {"services": [request.param.service]}}
    async with request.param.connected_to(hub) as connected:
        yield connected
        await hub.kill()
