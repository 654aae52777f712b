"""The command that adds an extra, for the way in which this tau was installed."""

import shlex
import sys
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def install_command(*extras: str) -> str:
    """It names this very environment. There tau is installed, so only the extras are fetched."""
    script = CHECKOUT / "script/setup"
    if script.exists() and Path(sys.prefix).resolve() == (CHECKOUT / ".venv").resolve():
        return shlex.join([str(script), *extras])
    own = distribution("tau-agent-hub")
    wanted = f"{own.name}[{','.join(extras)}]=={own.version}"
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", wanted])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, wanted])
