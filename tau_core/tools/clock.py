"""The ``current_time`` tool."""

import time
from zoneinfo import ZoneInfo

from tau_core.config.schema import Zone
from tau_core.text import format_time
from tau_core.tools.decorator import tau_tool
from tau_core.tools.tool import ToolContext


@tau_tool(tier=0, brings_outside_content=False)
async def current_time(context: ToolContext, timezone: Zone | None = None) -> str:
    """The date and time now.

    Args:
        timezone: IANA name; default is the user's.
    """
    now = context.config.local_time(time.time())
    return format_time(now.astimezone(ZoneInfo(timezone)) if timezone else now, "seconds")
