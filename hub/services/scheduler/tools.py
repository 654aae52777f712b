"""The model's tool ``schedule``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from hub.channel import Address, Sender
from hub.handle import HubHandle
from hub.services.scheduler import changes, consent, editing, wording
from hub.services.scheduler.editing import Edit
from hub.services.scheduler.entries import Entry, Origin, inherit
from hub.services.scheduler.needs import read_grants
from hub.services.scheduler.store import ScheduleStore
from hub.services.scheduler.timing import Timing, choose_zone
from tau_core.messages import Json
from tau_core.tools.decorator import tau_tool
from tau_core.tools.tool import Tier, Tool, ToolContext, ToolError


def schedule_tool(hub: HubHandle, store: ScheduleStore) -> Tool:
    async def tier_of(arguments: Json, context: ToolContext) -> Tier:
        return await _Call(store, context, **arguments).tier()

    @tau_tool(
        tier=1,
        raise_tier=tier_of,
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
        grants: list[str] | None = None,
        timezone: str | None = None,
        action: Literal["add", "list", "show", "edit", "cancel", "pause", "resume"] | None = None,
        id: str | None = None,
    ) -> str:
        """Set a reminder or task, with one of in_seconds, at, cron. Tell the user the time set.

        Args:
            text: The reminder, or a task's full instructions; "" keeps it. For list, a filter.
            at: Local time, like 2030-01-31T09:00.
            task: Carry out text, with tools, instead of sending it.
            grants: All that a task needs beyond web tools and sandboxed bash: private_data (files,
                memory), host:NAME[:PORT] (for bash), command:EXACT (on the host), tool:NAME; or
                none.
            timezone: IANA name; default is the user's.
        """
        call = _Call(store, context, text, in_seconds, at, cron, task, grants, timezone, action, id)
        return await call.run(fires=not hub.temporary)

    return schedule


@dataclass(frozen=True)
class _Call:
    """Some models fill the arguments that they do not use with 0, "" or []."""

    store: ScheduleStore
    context: ToolContext
    text: str
    in_seconds: float | None = None
    at: str | None = None
    cron: str | None = None
    task: bool | None = None
    grants: Sequence[str] | None = None
    timezone: str | None = None
    action: str | None = None
    id: str | None = None

    async def tier(self) -> Tier:
        """Nobody is asked about a call that would fail."""
        if self.action in ("list", "show"):
            return Tier.WRITE
        if self.action in (None, "add"):
            before, after = None, self._draft()
        else:
            before = after = await self._find()
            if self.action == "edit":
                after = self._edit(after).applied(after, self._origin, self.store.clock())
        await self.store.check_new_grants(before, after)
        return await consent.tier_of(before, after, self.context)

    async def run(self, fires: bool) -> str:
        store, origin, recorder = self.store, self._origin, partial(changes.record, self.context)
        match self.action:
            case None | "add":
                return wording.confirm(await store.insert(self._draft(), recorder), fires)
            case "list":
                return await self._list()
            case "show":
                entry = await self._find()
                ran_clean = entry.is_clean and bool(entry.runs)
                self.context.trace.outside |= ran_clean or entry.whole_trace.outside
                return wording.whole(entry)
            case "edit":
                entry = await store.edit(self._name, origin, self._edit, recorder)
                self.context.trace.outside |= entry.trace.outside
                return wording.confirm(entry, fires)
            case action:
                change = "remove" if action == "cancel" else action
                return await store.change(change, self._name, origin, recorder)

    @property
    def _origin(self) -> Origin:
        caller = self.context.caller
        address = Address(caller.channel, caller.chat, caller.thread)
        return Origin(Sender(caller.id, caller.role, caller.name), caller.conversation, address)

    @property
    def _name(self) -> str:
        if not (name := self.id or self.text):
            raise ToolError("Give the entry's id, which list shows.")
        return name

    async def _find(self) -> Entry:
        return await self.store.find(self._name, self._origin)

    def _draft(self) -> Entry:
        text, context = self.text, self.context
        timing = self._timing(choose_zone(self.store.config, self.timezone))
        trace, grants = inherit(context.trace_so_far, text), read_grants(self.grants or ())
        key = f"tool:{context.key}"
        return self.store.draft(key, text, timing, self._origin, bool(self.task), trace, grants)

    def _edit(self, entry: Entry) -> Edit:
        edit = Edit(grants=read_grants(self.grants) if self.grants else None)
        if self.id and self.text not in ("", self.id):
            known = replace(self.context.trace_so_far)
            known.urls = known.urls | entry.trace.urls
            edit = replace(edit, text=self.text, trace=inherit(known, self.text))
        zone = choose_zone(self.store.config, self.timezone or entry.timing.zone)
        if self.at and not (self.in_seconds or self.cron):
            return replace(edit, timing=editing.moved(entry, self.at, zone, self.store.clock()))
        if self.in_seconds or self.cron or zone != entry.timing.zone:
            return replace(edit, timing=editing.still_repeating(entry, self._timing(zone)))
        return edit

    def _timing(self, zone: str) -> Timing:
        from hub.services.scheduler.phrases import read_time

        now = self.store.clock()
        if sum(map(bool, (self.in_seconds, self.at, self.cron))) != 1:
            raise ToolError("Give exactly one of in_seconds (above 0), at and cron.")
        if self.in_seconds:
            return Timing.after(self.in_seconds, zone, now)
        if self.at:
            return read_time(self.at, zone, now)
        return Timing.repeating(self.cron or "", zone, now)

    async def _list(self) -> str:
        pending = [entry for entry in await self.store.seen_by(self._origin) if not entry.is_over]
        words = self.text.strip().casefold()
        # A filter that fits nothing, such as "all", must not read as an empty schedule.
        shown = [entry for entry in pending if words in entry.text.casefold()] or pending
        self.context.trace.outside |= any(entry.trace.outside for entry in shown)
        return wording.listing(shown)
