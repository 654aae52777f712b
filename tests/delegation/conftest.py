import os
from pathlib import Path

import pytest


@pytest.fixture
def hub(hub):
    hub.env["PYTHONPATH"] += os.pathsep + str(Path(__file__).with_name("plugin"))
    hub.settings["components"] = {
        "hub": {"services": ["delegation", "asking", "skills", "telegram"]}
    }
    hub.settings["component"] = {"delegation": {}}
    return hub


@pytest.fixture
def settings(hub):
    return hub.settings["component"]["delegation"]


@pytest.fixture
def profile(home):
    def write(name, text):
        (home / "agents").mkdir(exist_ok=True)
        (home / "agents" / name).write_bytes(text.encode())

    return write
