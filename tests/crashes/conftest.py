import pytest

from tests.crashes.chats import CHATS, OwnersChat


@pytest.fixture(params=CHATS, ids=lambda kind: kind.name)
async def chat(request, hub):
    """With ``hub`` set up for this channel alone, but not started."""
    hub.settings["components"] = {"hub": {"services": [request.param.name]}}
    async with request.param() as server:
        server.connect(hub)
        yield OwnersChat(server)
        await hub.kill()
