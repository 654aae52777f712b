import asyncio

import pytest

from hub.client import services
from hub.client.api import HubDown
from tau_core.errors import TauError
from tau_core.home import Home


async def test_the_wait_ends_with_the_service_or_with_why_it_does_not_run(hub, home):
    def wait(name):
        return asyncio.to_thread(services.wait_for_service, Home(home), name, "It")

    with pytest.raises(HubDown, match="not running"):
        await wait("scheduler")
    await hub.start()
    assert (await wait("scheduler")).get("/schedule")["entries"] == []
    with pytest.raises(TauError, match=r"It is switched off\. Add 'lamp' to"):
        await wait("lamp")
