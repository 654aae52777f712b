"""``/remind`` and ``/schedule``."""

from hub.services.scheduler import wording
from hub.services.scheduler.entries import Origin
from hub.services.scheduler.store import ACTIONS, ScheduleStore
from hub.services.scheduler.timing import choose_zone
from hub.slash import Invocation, SlashCommand
from tau_core.errors import TauError
from tau_core.language import _
from tau_core.text import first_word

_SYNONYMS = {"": "list", "cancel": "remove", "delete": "remove"}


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
            return wording.history(await store.find(rest, asker))
        if action in ACTIONS and rest:
            return await store.change(action, rest, asker)
        raise TauError(_usage())

    async def add(call: Invocation, words: str, is_task: bool) -> str:
        from hub.services.scheduler.phrases import read_request

        typed_at = call.item.received_at if call.item.recovered else store.clock()
        timing, text = read_request(words, choose_zone(store.config), typed_at)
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


def _usage() -> str:
    return _("Use /schedule show, pause, resume or remove with an id, or /schedule task WHEN WHAT.")


def _origin_of(call: Invocation) -> Origin:
    message = call.item.message
    return Origin(message.sender, message.conversation, message.address)
