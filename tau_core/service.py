"""What a hub service is, and how it says that it cannot start, or has left something out."""

from collections.abc import Collection
from typing import Any, Generic, Protocol, TypeVar, runtime_checkable

from tau_core.errors import TauError
from tau_core.language import _

T = TypeVar("T")


class ServiceKey(str, Generic[T]):
    """A service's name, which also tells the type checker what a lookup by it gives."""


@runtime_checkable
class HubService(Protocol):
    name: str

    async def start(self, hub: Any) -> None:
        """Get ready and return. ``hub`` is this service's own ``hub.handle.HubHandle``."""

    async def stop(self) -> None: ...


class NotReady(TauError):
    """The service cannot start yet, say for want of a network. The hub will try again."""


class NotConfigured(TauError):
    """The service waits for the owner to set it up. That is no failure."""


def not_loaded(problems: Collection[str]) -> list[str]:
    """The last lines of a service's answer to /reload."""
    return [_("Not loaded:"), *(f"- {problem}" for problem in problems)] if problems else []
