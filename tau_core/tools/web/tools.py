"""What the model sees of the web tools. The code behind them is imported on first use."""

from typing import Annotated

from pydantic import Field

from tau_core.messages import Json
from tau_core.tools.decorator import tau_tool
from tau_core.tools.tool import Tier, Tool, ToolContext
from tau_core.tools.web.shelf import Shelf


def web_tools() -> list[Tool]:
    shelf = Shelf()

    async def tier_of_fetch(arguments: Json, context: ToolContext) -> Tier:
        from tau_core.tools.web.fetch import Fetch

        fetch = Fetch(context, shelf, arguments["url"], arguments.get("page", 1))
        reason = await fetch.reason_to_ask(arguments.get("private", False))
        if not reason:
            return Tier.READ
        return context.ask(reason.text, reason.subject, for_request=reason.for_request)

    async def tier_of_search(arguments: Json, context: ToolContext) -> Tier:
        from tau_core.tools.web.provenance import reason_for_search

        reason = await reason_for_search(arguments["query"], context)
        return context.ask(reason.text) if reason else Tier.READ

    @tau_tool(tier=0, raise_tier=tier_of_fetch)
    async def web_fetch(
        context: ToolContext, url: str, page: Annotated[int, Field(ge=1)] = 1, private: bool = False
    ) -> str:
        """Read a web page, JSON or PDF. Copy URLs exactly: a changed one may need approval.

        Args:
            private: Ask the owner to allow a private address.
        """
        from tau_core.tools.web.fetch import Fetch

        return await Fetch(context, shelf, url, page).run()

    @tau_tool(tier=0, raise_tier=tier_of_search)
    async def web_search(context: ToolContext, query: str) -> str:
        """Search the web."""
        from tau_core.tools.web.search import search

        return await search(query, context)

    return [web_fetch, web_search]
