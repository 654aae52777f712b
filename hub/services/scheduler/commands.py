"""``/remind`` and ``/schedule``."""

from hub.services.scheduler import wording
from hub.services.scheduler.book import ACTIONS, Book
from hub.services.scheduler.entries import Origin
from hub.services.scheduler.timing import choose_zone
from hub.slash import Invocation, SlashCommand
from tau_core.errors import TauError
from tau_core.language import _
from tau_core.text import first_word

_SYNONYMS = {"": "list", "cancel": "remove", "delete": "remove"}


class Commands:
    def __init__(self, book: Book, fires: bool) -> None:
        self._book = book
        self._fires = fires

    def all(self) -> list[SlashCommand]:
        return [
            SlashCommand("remind", _("Set a reminder: /remind in 10m tea"), self._remind),
            SlashCommand("schedule", _("List and manage reminders and tasks"), self._schedule),
        ]

    async def _remind(self, call: Invocation) -> str:
        return await self._add(call, call.argument, is_task=False)

    async def _schedule(self, call: Invocation) -> str:
        word, rest = first_word(call.argument)
        action, asker = _SYNONYMS.get(word.lower(), word.lower()), _origin_of(call)
        if action == "list":
            return await self._list(asker)
        if action == "task":
            return await self._add(call, rest, is_task=True)
        if action == "show" and rest:
            return wording.history(await self._book.find(rest, asker))
        if action in ACTIONS and rest:
            return await self._book.change(action, rest, asker)
        raise TauError(_usage())

    async def _add(self, call: Invocation, words: str, is_task: bool) -> str:
        from hub.services.scheduler.phrases import read_request

        book, item = self._book, call.item
        typed_at = item.received_at if item.recovered else book.clock()
        timing, text = read_request(words, choose_zone(book.config), typed_at)
        entry = await book.add(f"command:{item.id}", text, timing, _origin_of(call), is_task)
        return wording.confirm(entry, self._fires)

    async def _list(self, asker: Origin) -> str:
        pending = [entry for entry in await self._book.seen_by(asker) if not entry.is_over]
        lines = [wording.listing(pending)]
        if asker.sender.may("manage_others"):
            lines += self._book.damaged.values()
        if pending:
            lines.append(_usage() if self._fires else wording.not_firing())
        return "\n".join(lines)


def _usage() -> str:
    return _("Use /schedule show, pause, resume or remove with an id, or /schedule task WHEN WHAT.")


def _origin_of(call: Invocation) -> Origin:
    message = call.item.message
    return Origin(message.sender, message.conversation, message.address)
