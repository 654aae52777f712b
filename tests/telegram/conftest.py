import pytest

from tests.support import chat_server


@pytest.fixture
def settings(hub, telegram):
    """The hub's ``[component.telegram]``."""
    return hub.settings["component"]["telegram"]


@pytest.fixture
def traces(hub, telegram, model):
    return lambda text: chat_server.traces(text, hub, telegram, model)
