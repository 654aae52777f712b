"""From the words that someone types to a place in a session's tree."""

import re
from contextlib import aclosing
from dataclasses import dataclass

from hub.wording.reports import quote
from tau_core.errors import NotFoundError, TauError
from tau_core.language import _
from tau_core.messages import AssistantMessage, ToolResult, UserMessage
from tau_core.sessions.entries import HIDDEN, Branch, Entry, Note, State
from tau_core.sessions.labels import Labels
from tau_core.sessions.paths import every_record, read_page, records_back, walk_back
from tau_core.sessions.tree import Session

SHORT_ID = 6
LISTED_IDS = 5

_ID = re.compile(rf"[0-9a-f]{{{SHORT_ID},}}", re.IGNORECASE)


def looks_like_id(word: str) -> bool:
    return bool(_ID.fullmatch(word))


@dataclass(frozen=True)
class EntryIndex:
    session: Session
    positions: dict[str, int]  # by entry id
    labels: dict[str, str]  # the entry ids, by folded label

    @classmethod
    async def of(cls, session: Session) -> "EntryIndex":
        store, name = session.store, session.name
        positions = {record.id: record.position async for record in every_record(store, name)}
        texts = (await Labels().catch_up(store, name)).texts
        labels = {text.casefold(): at for at, text in texts.items() if text and at in positions}
        return cls(session, positions, labels)

    def id_of(self, words: str) -> str | None:
        """The entry that has this id, this label, or an id that starts so."""
        if words in self.positions:
            return words
        if labelled := self.labels.get(folded := " ".join(words.split()).casefold()):
            return labelled
        found = [name for name in self.positions if name.startswith(folded)]
        if len(folded) < SHORT_ID or not found:
            return None
        if len(found) > 1:
            ids = ", ".join(found[:LISTED_IDS])
            raise TauError(_("Several entries start so: {ids}.", ids=ids))
        return found[0]

    async def entry(self, words: str) -> Entry:
        if not (found := self.id_of(words)):
            problem = _("This session has no entry or label {words}.", words=quote(words))
            raise NotFoundError(problem + " " + _("/tree lists them."))
        return await _entry_at(self.session, self.positions[found])

    async def landing(self, entry: Entry) -> str | None:
        """Before a user's message, so that it can be put anew; after anything else."""
        if isinstance(entry.body, UserMessage):
            return await _before(self.session, entry)
        last, store, name = entry.id, self.session.store, self.session.name
        async for record in every_record(store, name, self.positions[entry.id] + 1):
            later = record.entry()  # such as the state that an extension keeps at a turn's end
            if (later.parent, later.turn) != (last, entry.turn):
                break
            if not isinstance(later.body, HIDDEN):
                break
            last = later.id
        return last


@dataclass(frozen=True)
class Exchange:
    """The end of a path, from the start of its last exchange."""

    entries: list[Entry]

    @classmethod
    async def of(
        cls, session: Session, leaf: str | None, or_state: bool = False
    ) -> "Exchange | None":
        """With ``or_state``, a command that has only changed state counts as an exchange."""
        if leaf is None:
            return None
        entries: list[Entry] = []
        turn: list[Entry] = []
        async with aclosing(records_back(session.store, session.name, leaf)) as records:
            async for record in records:
                entry = record.entry()
                if turn and (entry.turn != turn[0].turn or _ends_exchange(entry, turn)):
                    if _is_exchange(turn, or_state):
                        break
                    turn = []
                if refused := await _refused_turn(session, entry, record.position):
                    return await cls.of(session, refused)
                turn.append(entry)
                entries.append(entry)
        return cls(entries[::-1]) if _is_exchange(turn, or_state) else None

    @property
    def before(self) -> str | None:
        return self.entries[0].parent

    @property
    def messages(self) -> list[UserMessage]:
        return [entry.body for entry in self.entries if isinstance(entry.body, UserMessage)]


async def _refused_turn(session: Session, entry: Entry, position: int) -> str | None:
    """The end of the turn that ``entry`` stands in for, since the provider would not take it."""
    if not (isinstance(entry.body, Note) and position):
        return None
    previous = await _entry_at(session, position - 1)
    is_left = previous.turn == entry.turn and previous.id != entry.parent and previous.at < entry.at
    return previous.id if is_left else None


def _ends_exchange(entry: Entry, later: list[Entry]) -> bool:
    """Whether a person wrote again, within the turn, after ``entry`` had answered or ended it."""
    body = entry.body
    is_end = isinstance(body, Note) or (isinstance(body, AssistantMessage) and not body.tool_calls)
    return is_end and any(
        isinstance(e.body, UserMessage) and not e.body.is_automatic for e in later
    )


def _is_exchange(turn: list[Entry], or_state: bool) -> bool:
    bodies = [entry.body for entry in turn]
    if any(isinstance(body, UserMessage) for body in bodies):
        return True
    is_hidden = all(isinstance(body, HIDDEN) for body in bodies)
    return or_state and is_hidden and any(isinstance(body, State) for body in bodies)


async def _before(session: Session, message: Entry) -> str | None:
    """Also before the prompt and the state that its turn has put ahead of it."""
    said = UserMessage | AssistantMessage | ToolResult | Note | Branch
    async with aclosing(walk_back(session.store, session.name, message.id)) as path:
        await anext(path)
        async for entry in path:
            if entry.turn != message.turn or isinstance(entry.body, said):
                return entry.id
    return None


async def _entry_at(session: Session, position: int) -> Entry:
    [record] = await read_page(session.store, session.name, position, position + 1)
    return record.entry()
