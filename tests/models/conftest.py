import pytest
from aiohttp import web

from tests.models.wire import Recorder, models_for


@pytest.fixture
async def server(aiohttp_server):
    recorder = Recorder()
    app = web.Application(client_max_size=2**28)
    app.router.add_route("*", "/{path:.*}", recorder.handle)
    recorder.url = f"http://127.0.0.1:{(await aiohttp_server(app)).port}"
    yield recorder
    for model in recorder.models:
        await model.close()


@pytest.fixture
async def models(home, model):
    async with models_for(home, brain={"provider": "openai", "base_url": model.url}) as models:
        yield models
