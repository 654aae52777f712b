import shlex
import sys

import pytest

from tau_core import installation
from tau_core.components import own_version
from tau_core.errors import needs_extra


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (script := tmp_path / "my tau/script/setup").parent.mkdir(parents=True)
    script.touch()
    monkeypatch.setattr(installation, "CHECKOUT", script.parents[1])
    return script.parents[1]


def advised():
    return shlex.split(needs_extra("Voice", "voice", "piper").split("`")[1])


def test_a_checkouts_own_environment_is_served_by_its_script(checkout, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(checkout / ".venv"))
    assert advised() == [str(checkout / "script/setup"), "voice", "piper"]


@pytest.mark.parametrize("has_pip", [True, False])
def test_any_other_environment_is_named_to_its_installer(checkout, monkeypatch, has_pip):
    monkeypatch.setattr(installation, "find_spec", lambda _: has_pip)
    pip = [sys.executable, "-m", "pip", "install"]
    uv = ["uv", "pip", "install", "--python", sys.executable]
    assert advised() == [*(pip if has_pip else uv), f"tau-agent-hub[voice,piper]=={own_version()}"]
