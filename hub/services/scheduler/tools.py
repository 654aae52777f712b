"""The model's tools: ``schedule`` in a conversation, and ``notify`` in a task."""

import copy
from functools import partial
from typing import Literal

from hub.channel import Address, Reply, Sender
from hub.handle import HubHandle
from hub.services.scheduler import changes, runs, wording
from hub.services.scheduler.entries import Origin, inherit, task_id_in
from hub.services.scheduler.store import MAX_TEXT_CHARS, ScheduleStore
from hub.services.scheduler.timing import Timing, choose_zone
from tau_core.codec import well_formed
from tau_core.language import _
from tau_core.messages import Json
from tau_core.secrets import scrub
from tau_core.tools.decorator import tau_tool
from tau_core.tools.tool import Tier, Tool, ToolContext, ToolError
from tau_core.turn import Caller


def schedule_tool(hub: HubHandle, store: ScheduleStore) -> Tool:
    @tau_tool(
        tier=1,
        raise_tier=partial(_tier_of, store),
        brings_outside_content=False,
        offered_to=lambda caller: not caller.unattended,
    )
    async def schedule(
        context: ToolContext,
        text: str,
        in_seconds: float | None = None,
        at: str | None = None,
        cron: str | None = None,
        task: bool | None = None,
        timezone: str | None = None,
        action: Literal["add", "list", "cancel", "pause", "resume"] | None = None,
    ) -> str:
        """Set a reminder or task, with one of in_seconds, at, cron. Tell the user the time set.

        Args:
            text: The reminder, or a task's full instructions. For list, a filter or "". Else an id.
            at: Local time, like 2030-01-31T09:00.
            task: Carry out text, with tools, instead of sending it.
            timezone: IANA name; default is the user's.
        """
        origin, recorder = _origin_of(context.caller), partial(changes.record, context)
        if action == "list":
            return await _list(store, text, origin, context)
        if action and action != "add":
            change = "remove" if action == "cancel" else action
            return await store.change(change, text, origin, recorder)
        timing = _timing(in_seconds, at, cron, choose_zone(store.config, timezone), store.clock())
        trace = inherit(context.trace_so_far, text)
        key = f"tool:{context.key}"
        entry = await store.add(key, text, timing, origin, bool(task), trace, recorder)
        return wording.confirm(entry, fires=not hub.temporary)

    return schedule


def notify_tool(hub: HubHandle, store: ScheduleStore) -> Tool:
    # Tier 0, because its key makes a repeat harmless: after a crash it is simply run again.
    @tau_tool(tier=0, brings_outside_content=False, offered_to=lambda caller: caller.unattended)
    async def notify(context: ToolContext, text: str) -> str:
        """Send the user a message. Nothing else that you write reaches them."""
        text = scrub(well_formed(text)).strip()
        if not 0 < len(text) <= MAX_TEXT_CHARS:
            raise ToolError(f"The text must hold 1 to {MAX_TEXT_CHARS:,} characters.")
        async with store.locked():
            entry = store.entries.get(task_id_in(context.caller.conversation))
        if entry is None:
            raise ToolError("This task is no longer in the schedule; nothing was sent.")
        note = f"The scheduled task {entry.id} told the user: {text}"
        reply, trace = Reply(text, markdown=True), copy.deepcopy(context.trace_so_far)
        context.turn.count_message(key := f"schedule:notify:{context.key}")
        await runs.speak(hub, key, entry, reply, note, trace, context.turn.root.id)
        return "Sent."

    return notify


async def _tier_of(store: ScheduleStore, arguments: Json, context: ToolContext) -> Tier:
    """A task runs later, unwatched, so a stranger's words must not set or change one unasked."""
    action, caller = arguments.get("action") or "add", context.caller
    if action == "list" or caller.role == "guest" or not context.could_leak:
        return Tier.WRITE  # a guest's task holds nothing of the owner's
    if action == "add":
        if not arguments.get("task"):
            return Tier.WRITE
        zone = choose_zone(store.config, arguments.get("timezone"))
        in_seconds, at, cron = map(arguments.get, ("in_seconds", "at", "cron"))
        _timing(in_seconds, at, cron, zone, store.clock())  # nobody is asked about one that fails
        return context.ask(_("This sets a task, and the request may come from outside content."))
    entry = await store.find(arguments["text"], _origin_of(caller))
    if not entry.is_task:
        return Tier.WRITE
    reason = _(
        "This changes a task, and the request may come from outside content. The task, for {when}:",
        when=wording.when(entry),
    )
    return context.ask(f"{reason}\n{entry.text}")


async def _list(store: ScheduleStore, wanted: str, asker: Origin, context: ToolContext) -> str:
    pending = [entry for entry in await store.seen_by(asker) if not entry.is_over]
    words = wanted.strip().casefold()
    # A filter that fits nothing, such as "all", must not read as an empty schedule.
    shown = [entry for entry in pending if words in entry.text.casefold()] or pending
    context.trace.outside |= any(entry.trace.outside for entry in shown)
    return wording.listing(shown)


def _timing(
    in_seconds: float | None, at: str | None, cron: str | None, zone: str, now: float
) -> Timing:
    from hub.services.scheduler.phrases import read_time

    if sum(map(bool, (in_seconds, at, cron))) != 1:  # some models fill unused ones with 0 or ""
        raise ToolError("Give exactly one of in_seconds (above 0), at and cron.")
    if in_seconds:
        return Timing.after(in_seconds, zone, now)
    return read_time(at, zone, now) if at else Timing.repeating(cron or "", zone, now)


def _origin_of(caller: Caller) -> Origin:
    sender = Sender(caller.id, caller.role, caller.name)
    return Origin(sender, caller.conversation, Address(caller.channel, caller.chat, caller.thread))
