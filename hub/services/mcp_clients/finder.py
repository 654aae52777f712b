"""The two tools that stand for any number of others in the prompt."""

import asyncio
import json
import math
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from tau_core.memory.words import query_terms, terms_of
from tau_core.messages import Json
from tau_core.text import as_many_as_fit, clip
from tau_core.tools.decorator import tau_tool
from tau_core.tools.tool import Tool, ToolContext, ToolError
from tau_core.turn import Caller

DESCRIBED = 5
NAMED_CHARS = 3_000
SERVER_NAMES_CHARS = 600
NAME_WEIGHT = 3


def finder_tools(
    servers: Sequence[str], tools_for: Callable[[Caller], Awaitable[list[Tool]]]
) -> list[Tool]:
    """Only the owner's names for the servers are in their text, so no server can change it."""

    @tau_tool(tier=0)
    async def mcp_find(query: str, context: ToolContext) -> str:
        """Find tools by what they do, and get their arguments. Run one with mcp_call.

        Args:
            query: A few English keywords, or the name of a tool or a server.
        """
        return await asyncio.to_thread(_report, query, await tools_for(context.caller))

    @tau_tool(tier=2)
    async def mcp_call(tool: str, arguments: dict[str, Any] | None = None) -> str:
        """Run a tool that mcp_find has shown.

        Args:
            tool: Its full name.
            arguments: As its schema says.
        """
        raise ToolError("The gate runs the named tool in place of this one.")

    names = clip(json.dumps(servers)[1:-1], SERVER_NAMES_CHARS)
    description = f"{mcp_find.description} They come from the servers {names}."
    return [replace(mcp_find, description=description), replace(mcp_call, forward=_real_call)]


def _real_call(arguments: Json) -> tuple[str, Json]:
    return arguments["tool"], arguments.get("arguments") or {}


def _report(query: str, tools: Sequence[Tool]) -> str:
    found = _ranked(query, tools)
    lines = [
        f"{tool.name}: {tool.description}\nArguments: {json.dumps(tool.parameters)}\n"
        for tool in found[:DESCRIBED]
    ]
    if not found:
        lines.append(f"None of the {len(tools):,} tools matches. The owner's /mcp shows any fault.")
    others = found[DESCRIBED:] if found else tools
    if others:
        names = as_many_as_fit((tool.name for tool in others), NAMED_CHARS)
        lines.append(f"{len(others):,} others, to look up by name: {', '.join(names)}")
    return "\n".join(lines)


def _ranked(query: str, tools: Sequence[Tool]) -> list[Tool]:
    """A rare word counts for more, and so does one in the name."""
    if exact := [tool for tool in tools if tool.name == query.strip()]:
        return exact
    wanted = query_terms(_spaced(query))
    hits = [_hits(tool, wanted) for tool in tools]
    spread = Counter(term for found in hits for term in found)
    scores = [
        sum(weight * math.log(1 + len(tools) / spread[term]) for term, weight in found.items())
        for found in hits
    ]
    ranked = sorted(zip(scores, tools, strict=True), key=lambda pair: -pair[0])
    return [tool for score, tool in ranked if score]


def _hits(tool: Tool, wanted: dict[str, float]) -> dict[str, float]:
    named, told = terms_of(_spaced(tool.name.removeprefix("mcp__"))), terms_of(tool.description)
    found = ((term, NAME_WEIGHT * (term in named) + (term in told)) for term in wanted)
    return {term: count * wanted[term] for term, count in found if count}


def _spaced(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
