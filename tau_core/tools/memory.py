"""The ``remember``, ``forget`` and ``recall`` tools."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from tau_core.effects import Effect, quoted
from tau_core.errors import TauError
from tau_core.language import _
from tau_core.memory.facts import (
    MEMORY,
    Facts,
    Origin,
    Plan,
    adding,
    any_from_outside,
    caution,
    correcting,
    forgetting,
)
from tau_core.memory.search import Passage
from tau_core.memory.searchable import SearchableStore
from tau_core.memory.store import MarkdownStore
from tau_core.memory.words import query_terms
from tau_core.sessions.store import conversation_of
from tau_core.tools.decorator import tau_tool
from tau_core.tools.tool import ToolContext, ToolError

RECALLED_FACTS = 10
RECALLED_MESSAGES = 12
MAX_QUERY_CHARS = 2_000


@tau_tool(
    tier=1, brings_outside_content=False, offered_to=lambda caller: caller.may("use_private_data")
)
async def remember(text: str, context: ToolContext, replaces: str | None = None) -> str:
    """Save one lasting, self-contained fact.

    Args:
        replaces: Words of an old fact that this corrects.
    """
    caller = context.caller
    origin = Origin(
        context.config.local_time(time.time()).date(),
        "a scheduled task" if caller.unattended else caller.channel,
        context.trace_so_far.outside,
    )
    if replaces:
        return await _change(
            context, _("Corrected") + caution(origin), partial(correcting, replaces, text, origin)
        )
    return await _change(context, _("Remembered") + caution(origin), partial(adding, text, origin))


@tau_tool(
    tier=1, brings_outside_content=False, offered_to=lambda caller: caller.may("use_private_data")
)
async def forget(fact: str, context: ToolContext) -> str:
    """Delete the saved fact that holds these words."""
    return await _change(context, _("Forgot"), partial(forgetting, fact))


@tau_tool(tier=0, brings_outside_content=False)  # it says so itself, by what it finds
async def recall(query: str, context: ToolContext) -> str:
    """Search memory and all past conversations by keywords."""
    session, sees_all = context.turn.root.session, context.caller.may("use_private_data")
    if not isinstance(store := session.store, SearchableStore):
        raise ToolError("This session was not opened on the agent's store, so it has no index.")
    if sees_all and (note := await asyncio.to_thread(_note_named, query.strip(), context)):
        return note
    if not query_terms(query := query[:MAX_QUERY_CHARS]):
        raise ToolError("The query holds no word to search for.")
    noted = await store.index.search_memory(query, RECALLED_FACTS) if sees_all else []
    within = "" if sees_all else session.name
    said = await store.index.search_sessions(query, RECALLED_MESSAGES, within, context.turn.id)
    context.trace.outside |= any(passage.outside for passage in noted + said.passages)
    lines = []
    if noted:
        lines += ["In memory:", *(f"- {passage.text}" for passage in noted)]
    if said.passages:
        lines += ["In conversations, best first:", *(_cite(p, context) for p in said.passages)]
    lines = lines or ["Nothing was found. Other words may do better."]
    if not said.complete:
        lines.append("The index is still being built, so some conversations were not searched.")
    return "\n".join(lines)


TOOLS = [remember, forget, recall]


async def _change(context: ToolContext, action: str, planner: Callable[[str], Plan]) -> str:
    facts = Facts(context.config.home)
    document = await asyncio.to_thread(facts.load)
    try:
        plan = await asyncio.to_thread(planner, document)
    except TauError:  # it may list any fact, also one that is too old for the system prompt
        context.trace.outside |= await asyncio.to_thread(any_from_outside, document)
        raise
    if not (edit := plan.edit):
        return plan.outcome

    async def make() -> None:
        if not await asyncio.to_thread(facts.apply, edit):
            raise ToolError("That fact was changed meanwhile, so nothing was done.")

    subject = " → ".join(quoted(text) for text in (plan.old_text, plan.text) if text)
    await context.turn.record(context.key, Effect(MEMORY, action, subject, asdict(edit)), make)
    if not plan.old_text:
        return plan.outcome
    # Never the old fact, or the conversation would go on holding it.
    return f"Corrected: {plan.text}" if plan.text else "Forgotten."


def _note_named(query: str, context: ToolContext) -> str:
    if not query.lower().endswith(".md"):
        return ""
    store, name = MarkdownStore(context.config.home), f"memory/{query.removeprefix('memory/')}"
    note = store.load(name) if name in store.list("memory") else ""
    context.trace.outside |= any_from_outside(note)
    return note


def _cite(passage: Passage, context: ToolContext) -> str:
    when = f"{context.config.local_time(passage.at):%a %Y-%m-%d %H:%M}"
    return f"- {when}, {passage.who}, in {conversation_of(passage.source)}: {passage.text}"
