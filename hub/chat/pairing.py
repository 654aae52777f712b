"""The one-time code that makes its sender the owner. It exists only in memory."""

import re
import secrets
import time
from collections import Counter
from collections.abc import Callable

from aiohttp import web

from hub.chat.access import Access
from hub.chat.platform import Id, Platform
from hub.control_api.routes import Route
from hub.control_api.schemas import FLAG, NUMBER, TEXT, record

LIFETIME_S = 600
GUESSES_EACH = 5
GUESSES_IN_ALL = 100

# Its shape gives a code away, so even a spent or mistyped one is kept from the model.
CODE = re.compile(r"tau(?:-[0-9]{4}){3}", re.IGNORECASE)

_OFFER = record(code=TEXT, link=TEXT, bot=TEXT, expires_in_s=NUMBER)
_PROGRESS = record(open=FLAG, paired_with=TEXT, has_owner=FLAG)


class Pairing:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._code = ""
        self._expires_at = 0.0
        self._misses: Counter[Id] = Counter()
        self.paired_with = ""  # the name of whoever sent the latest code

    @property
    def is_open(self) -> bool:
        return self._clock() < self._expires_at and self._misses.total() < GUESSES_IN_ALL

    def begin(self) -> str:
        """Give a new code, which voids any before it."""
        self._code = "-".join(["tau", *(f"{secrets.randbelow(10_000):04}" for _ in range(3))])
        self._expires_at = self._clock() + LIFETIME_S
        self._misses.clear()
        self.paired_with = ""
        return self._code

    def accepts(self, user: Id, guess: str) -> bool:
        if not self.is_open or self._misses[user] >= GUESSES_EACH:
            return False
        if secrets.compare_digest(guess.lower(), self._code):
            return True
        self._misses[user] += 1
        return False

    def finish(self, name: str) -> None:
        self._expires_at = 0
        self.paired_with = name


def pairing_routes(platform: Platform, access: Access, pairing: Pairing) -> object:
    path = f"/{platform.name}/pairing"

    class Routes:
        @Route("POST", path, "Get a pairing code", _OFFER)
        async def begin(self, _: web.Request) -> web.Response:
            code = pairing.begin()
            bot, link = await platform.invite(code)
            offer = {"code": code, "link": link, "bot": bot, "expires_in_s": LIFETIME_S}
            return web.json_response(offer)

        @Route("GET", path, "How the pairing goes", _PROGRESS)
        async def progress(self, _: web.Request) -> web.Response:
            state = {"open": pairing.is_open, "paired_with": pairing.paired_with}
            return web.json_response(state | {"has_owner": bool(access.owner)})

    return Routes()
