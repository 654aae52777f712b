import pytest
import tomli_w

from tau_core import Config
from tau_core.agent.gate import Gate
from tau_core.messages import ToolCall
from tau_core.sessions.memory import MemoryStore
from tau_core.sessions.tree import Session
from tau_core.tools.catalog import ToolCatalog
from tau_core.tools.files.tools import FILE_TOOLS
from tau_core.tools.shell import bash
from tau_core.turn import Caller, Turn


class Tools:
    """Calls the tools through a real gate, whose approver says yes and takes notes."""

    def __init__(self, home):
        self.home = home
        self.settings = {}
        self.caller = Caller()
        self.asked = []

    def grant(self, **folders):
        table = {kind: [str(folder) for folder in each] for kind, each in folders.items()}
        self.settings["component"] = {"files": table}

    @property
    def config(self):
        (self.home / "tau.toml").write_text(tomli_w.dumps(self.settings))
        return Config.load()

    async def approve(self, request):
        self.asked.append(request.tool)
        return True

    async def call(self, tool, **arguments):
        gate = Gate(self.config, ToolCatalog([*FILE_TOOLS, bash]), self, None, ())
        turn = Turn(await Session.open(MemoryStore(gate.config), "main"), caller=self.caller)
        return await gate.answer(ToolCall("call", tool, arguments), "key", turn)

    async def ok(self, tool, **arguments):
        result = await self.call(tool, **arguments)
        assert not result.is_error, result.text
        return result.text

    async def error(self, tool, **arguments):
        result = await self.call(tool, **arguments)
        assert result.is_error, result.text
        return result.text


@pytest.fixture
def tools(home, workspace):
    return Tools(home)


@pytest.fixture
def workspace(home):
    (home / "workspace").mkdir()
    return home / "workspace"


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/note.txt").write_text("canary")
    return tmp_path / "outside"
