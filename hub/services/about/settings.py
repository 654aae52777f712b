"""What the owner is shown of a setting that the model proposes."""

import difflib

from tau_core.config.editing import draft_typed, read_exactly
from tau_core.home import Home
from tau_core.language import _
from tau_core.secrets import scrub
from tau_core.tools.tool import ToolError


def describe_change(home: Home, key: str, value: str) -> str:
    """Raises if the hub would refuse the change, so that nobody is asked about it."""
    before, after = read_exactly(home.config_file), draft_typed(home, key, value)
    if before == after:
        raise ToolError("It has that value already.")
    diff = difflib.unified_diff(before.splitlines(), after.splitlines(), n=1, lineterm="")
    lines = (line for line in list(diff)[2:] if not line.startswith("@@"))
    return scrub(
        "\n".join([_("This changes tau.toml. tau then restarts, which ends any jobs:"), *lines])
    )
