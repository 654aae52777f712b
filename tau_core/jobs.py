"""A command, as the ``bash`` tool hands it to whatever can let it outlast its turn."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

NO_JOBS = (
    "It was not run: there are no background jobs here. They need the service 'jobs', and a saved "
    "conversation of the owner's. Run it without background."
)


@dataclass(frozen=True)
class Command:
    key: str  # of its call
    text: str
    background: bool
    run: Callable[[], Coroutine[Any, Any, str]]  # gives the tool's result, or raises ``TauError``
    output: Callable[[], str]  # so far
