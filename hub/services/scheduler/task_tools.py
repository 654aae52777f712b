"""The tools of a running task: ``notify`` and ``task_state``."""

import copy
from dataclasses import replace

from hub.channel import Reply
from hub.handle import HubHandle
from hub.services.scheduler import runs
from hub.services.scheduler.editing import MAX_TEXT_CHARS
from hub.services.scheduler.entries import Entry, Value, inherit, task_id_in
from hub.services.scheduler.store import ScheduleStore
from tau_core.codec import well_formed
from tau_core.secrets import scrub
from tau_core.tools.decorator import tau_tool
from tau_core.tools.tool import Tool, ToolContext, ToolError

MAX_VALUES = 50
MAX_NAME_CHARS = 64
MAX_STATE_CHARS = 16_000


def task_tools(hub: HubHandle, store: ScheduleStore) -> list[Tool]:
    # Both are tier 0, because a repeat is harmless: after a crash they are simply run again.
    task_tool = tau_tool(tier=0, brings_outside_content=False, offered_to=lambda c: c.unattended)

    def own_entry(context: ToolContext) -> Entry:
        if entry := store.entries.get(task_id_in(context.caller.conversation)):
            return entry
        raise ToolError("This task is no longer in the schedule; nothing was done.")

    @task_tool
    async def notify(context: ToolContext, text: str) -> str:
        """Send the user a message. Nothing else that you write reaches them."""
        text = scrub(well_formed(text)).strip()
        if not 0 < len(text) <= MAX_TEXT_CHARS:
            raise ToolError(f"The text must hold 1 to {MAX_TEXT_CHARS:,} characters.")
        async with store.locked():
            entry = own_entry(context)
        note = f"The scheduled task {entry.id} told the user: {text}"
        reply, trace = Reply(text, markdown=True), copy.deepcopy(context.trace_so_far)
        trace.outside |= context.caller.clean
        context.turn.count_message(key := f"schedule:notify:{context.key}")
        await runs.speak(hub, key, entry, reply, note, trace, context.turn.root.id)
        return "Sent."

    @task_tool
    async def task_state(
        context: ToolContext, name: str, value: str | None = None, delete: bool | None = None
    ) -> str:
        """Keep a named value. Every later run is shown it, until you replace or delete it."""
        name, value = (scrub(well_formed(text or "")).strip() for text in (name, value))
        if not (0 < len(name) <= MAX_NAME_CHARS and name.isprintable()):
            raise ToolError(f"A name is one line of 1 to {MAX_NAME_CHARS} characters.")
        if bool(value) == bool(delete):
            raise ToolError("Give either a value or delete: true. Nothing was changed.")
        async with store.locked():
            entry = own_entry(context)
            state = {key: kept for key, kept in entry.state.items() if key != name}
            if value:
                state[name] = Value(value, inherit(context.trace_so_far, value))
            chars = sum(len(kept.text) for kept in state.values())
            if len(state) > MAX_VALUES or chars > MAX_STATE_CHARS:
                raise ToolError(
                    f"A task keeps at most {MAX_VALUES} values of {MAX_STATE_CHARS:,} characters "
                    "in all. Nothing was changed. Keep large data in a file."
                )
            await store.save(replace(entry, state=state))
        return "Kept." if value else "Deleted."

    return [notify, task_state]
