"""``/remind`` and ``/schedule``."""

from functools import partial

from hub.services.scheduler import editing, wording
from hub.services.scheduler.editing import Edit
from hub.services.scheduler.entries import Entry, Origin
from hub.services.scheduler.needs import read_grants
from hub.services.scheduler.store import ACTIONS, ScheduleStore
from hub.services.scheduler.timing import choose_zone
from hub.slash import Invocation, SlashCommand
from tau_core.errors import TauError
from tau_core.language import _
from tau_core.text import first_word

_SYNONYMS = {"": "list", "cancel": "remove", "delete": "remove"}
_EDITS = ("move", "edit", "grant", "revoke")


def schedule_commands(store: ScheduleStore, fires: bool) -> list[SlashCommand]:
    async def remind(call: Invocation) -> str:
        return await add(call, call.argument, is_task=False)

    async def schedule(call: Invocation) -> str:
        word, rest = first_word(call.argument)
        action, asker = _SYNONYMS.get(word.lower(), word.lower()), _origin_of(call)
        if action == "list":
            return await list_pending(asker)
        if action == "task":
            return await add(call, rest, is_task=True)
        if action == "show" and rest:
            return wording.whole(await store.find(rest, asker))
        if action in ACTIONS and rest:
            return await store.change(action, rest, asker)
        name, words = first_word(rest)
        if action in _EDITS and words:
            entry = await store.edit(name, asker, partial(_edit, action, words, typed_at(call)))
            return wording.edited(entry, fires, "/schedule")
        raise TauError(_usage())

    def typed_at(call: Invocation) -> float:
        return call.item.received_at if call.item.recovered else store.clock()

    async def add(call: Invocation, words: str, is_task: bool) -> str:
        from hub.services.scheduler.phrases import read_request

        timing, text = read_request(words, choose_zone(store.config), typed_at(call))
        entry = await store.add(f"command:{call.item.id}", text, timing, _origin_of(call), is_task)
        return wording.confirm(entry, fires)

    async def list_pending(asker: Origin) -> str:
        pending = [entry for entry in await store.seen_by(asker) if not entry.is_over]
        lines = [wording.listing(pending)]
        if asker.sender.may("manage_others"):
            lines += store.damaged.values()
        if pending:
            lines.append(_usage() if fires else wording.not_firing())
        return "\n".join(lines)

    return [
        SlashCommand("remind", _("Set a reminder: /remind in 10m tea"), remind),
        SlashCommand("schedule", _("List and manage reminders and tasks"), schedule),
    ]


def _edit(action: str, words: str, now: float, entry: Entry) -> Edit:
    if action == "move":
        when = words.removeprefix("to ")
        return Edit(timing=editing.moved(entry, when, entry.timing.zone, now))
    if action == "edit":
        return Edit(text=words)
    named = read_grants([words])
    if action == "grant":
        return Edit(grants=(*entry.grants, *named))
    if set(named).isdisjoint(entry.grants):
        raise TauError(_("It has no such grant. See /schedule show {id}", id=entry.id))
    return Edit(grants=tuple(grant for grant in entry.grants if grant not in named))


def _usage() -> str:
    return _(
        "Use /schedule show, pause, resume or remove with an id, /schedule move ID WHEN, "
        "edit ID TEXT, grant ID GRANT, revoke ID GRANT, or /schedule task WHEN WHAT."
    )


def _origin_of(call: Invocation) -> Origin:
    message = call.item.message
    return Origin(message.sender, message.conversation, message.address)
