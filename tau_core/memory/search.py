"""What ``recall`` and the API's search need of an index."""

from typing import NamedTuple, Protocol


class Passage(NamedTuple):
    source: str  # a session or a file
    text: str
    at: float = 0
    who: str = ""
    turn: str = ""
    outside: bool = False
    position: int = 0  # of its record in the session


class Findings(NamedTuple):
    passages: list[Passage]
    complete: bool  # whether every session was searched to its end


class SearchIndex(Protocol):
    """A query is text as someone wrote it, and the best passages come first."""

    async def search_memory(self, query: str, limit: int) -> list[Passage]: ...

    async def search_sessions(
        self, query: str, limit: int, within: str = "", not_turn: str = ""
    ) -> Findings:
        """With ``within``, only in that session's conversation. ``not_turn`` is left out."""

    def note_change(self, session: str) -> None:
        """The session has grown, or is gone."""

    async def erase(self, session: str) -> None:
        """Take a deleted session out of the index's files, and do it now."""

    async def close(self) -> None: ...
