from pathlib import Path

import pytest

from tau_core import Caller, PersonaLoader, ToolCatalog, build_agent, tau_tool
from tau_core.tools.clock import current_time

PAGE = Path(__file__).parents[2] / "docs/programs.md"


def test_the_documented_script_runs(site):
    script = PAGE.read_text("utf-8").partition("```python\n")[2].partition("```")[0]
    assert site.python(script).stdout == "Watered for 5 minutes.\n"


def test_a_part_of_the_wrong_shape_is_refused_at_once():
    with pytest.raises(TypeError, match="no default tier"):
        tau_tool(print)
    with pytest.raises(TypeError, match="approve"):
        build_agent(approver=lambda request: True)
    with pytest.raises(TypeError, match="Hooks"):
        build_agent(hooks=[object()])


async def test_the_catalog_and_the_persona_work_alone(home):
    assert len(ToolCatalog([current_time])) == 1
    (home / "user.md").write_text("Likes tea.")
    assert "Likes tea." in (await PersonaLoader(home)())["user"]
    assert not (await PersonaLoader(home)(Caller("guest")))["user"]
