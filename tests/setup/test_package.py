import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import tau_core

ROOT = Path(__file__).parents[2]
HEAVY = {"aiohttp", "hub", "channels", "prompt_toolkit", "pydantic", "structlog", "telegram"}
PROMISED = {
    *["Config", "ConfigError", "build_agent", "tau_tool", "Tier", "ToolCatalog", "Approver"],
    *["ContextSource", "PersonaLoader", "HubService", "EntityRef", "discover_tools"],
    *["open_session_store", "resolve_model", "register_provider", "register_session_backend"],
    *["PROVIDERS", "SESSION_BACKENDS", "configure_logging", "reset_logging"],
}


def test_every_public_name_can_be_imported():
    assert set(tau_core.__all__) >= PROMISED
    assert all(getattr(tau_core, name) is not None for name in tau_core.__all__)
    assert not hasattr(tau_core, "no_such_name")


def test_importing_the_package_imports_nothing_else(site):
    modules = set(site.python("import sys, tau_core; print(*sys.modules)").stdout.split())
    assert not modules & {*HEAVY, "click", "asyncio"}
    assert not [name for name in modules if name.startswith("tau_core.")]


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        (["version"], set()),
        (["--help"], {"hub", "channels"}),
        (["doctor", "--help"], set()),
        (["init", "--provider=fake"], {"pydantic"}),
    ],
)
def test_a_command_imports_only_what_it_needs(site, command, needed):
    done = site.python(f"""
        import sys, tau_core.cli
        tau_core.cli.tau({command}, standalone_mode=False)
        print(*sys.modules)
    """)
    assert set(done.stdout.splitlines()[-1].split()) & HEAVY == needed


def test_the_wheel_holds_the_templates_and_the_manual(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        for name in ("tau.toml", "persona.md", "user.example.md", "env.example"):
            path = f"tau_core/templates/{name}"
            assert wheel.read(path) == (ROOT / path).read_bytes()
        assert wheel.read("tau_core/manual/models.md") == (ROOT / "docs/models.md").read_bytes()
