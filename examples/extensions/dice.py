"""A new tool."""

import random
from typing import Annotated

from pydantic import Field

from tau_core import tau_tool


@tau_tool(tier=0, brings_outside_content=False)
def roll(count: Annotated[int, Field(ge=1, le=100)], sides: Annotated[int, Field(ge=2)] = 6):
    """Roll dice."""
    throws = [random.randint(1, sides) for _ in range(count)]
    return {"throws": throws, "total": sum(throws)}


def register(api):
    api.register_tool(roll)
