import textwrap

import pytest


@pytest.fixture
def extend(home):
    """Write an extension. ``mark(line)`` in it adds a line to ``hub.effects``."""
    marking = (
        "import asyncio, os, time; from tau_core import *; "
        "mark = lambda line: print(line, file=open(os.environ['TAU_HOME'] + '/effects', 'a'))\n"
    )

    def write(name, source, folder=home / "extensions"):
        folder.mkdir(exist_ok=True)
        (folder / f"{name}.py").write_text(marking + textwrap.dedent(source).lstrip("\n"))
        return folder / f"{name}.py"

    return write
