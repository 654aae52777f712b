"""Long documents, kept a while so that their later pages need no second request."""

import asyncio
from dataclasses import dataclass

KEPT_DOCUMENTS = 4
KEPT_S = 600

Place = tuple[str, str]  # a session and a URL


@dataclass(frozen=True)
class Document:
    url: str  # after redirects
    pages: list[str]
    # The model wrote the address and the owner allowed only its site, which could hand the
    # model's words on to another in a link or a redirect.
    is_unchecked: bool


class Shelf:
    def __init__(self) -> None:
        self._kept: dict[Place, tuple[Document, asyncio.TimerHandle]] = {}

    def get(self, place: Place) -> Document | None:
        return self._kept[place][0] if place in self._kept else None

    def put(self, place: Place, document: Document) -> None:
        self._drop(place)
        if len(document.pages) > 1:
            expiry = asyncio.get_running_loop().call_later(KEPT_S, self._drop, place)
            self._kept[place] = document, expiry
        if len(self._kept) > KEPT_DOCUMENTS:
            self._drop(next(iter(self._kept)))

    def _drop(self, place: Place) -> None:
        if place in self._kept:
            self._kept.pop(place)[1].cancel()
