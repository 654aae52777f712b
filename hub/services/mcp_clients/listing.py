"""A server's tools, page by page."""

from mcp import Client, MCPError, types

from tau_core.errors import TauError

MAX_TOOLS = 2_000


async def list_tools(client: Client) -> list[types.Tool]:
    """An empty cursor is a valid one, yet some servers mean it as the end.

    Those then refuse it, or start again.
    """
    if not client.server_capabilities.tools:
        return []
    page = first = await client.list_tools()
    tools: list[types.Tool] = []
    followed: set[str] = set()
    while True:
        tools += page.tools
        if len(tools) > MAX_TOOLS:
            raise TauError(f"It has more than {MAX_TOOLS:,} tools.")
        if (cursor := page.next_cursor) is None or cursor in followed:
            return tools
        followed.add(cursor)
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError:
            if cursor:
                raise
            return tools
        if page.tools and page.tools == first.tools:
            return tools
