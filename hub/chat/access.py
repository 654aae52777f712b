"""Who may talk to the bot, and which chat an address stands for."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from hub.channel import Address, Sender
from hub.chat.platform import Id
from hub.journal.state import StateStore
from tau_core.messages import Json

_OWNER = "owner"
_MOVED = "moved:"


class Access:
    """A group that got a new id keeps its first one in addresses and conversation names."""

    def __init__(
        self, name: str, state: StateStore, stored: Json, users: Sequence[Id], groups: Sequence[Id]
    ) -> None:
        self.name = name
        self.owner = str(stored.get(_OWNER) or next(iter(users), ""))  # empty until there is one
        self.on_new_owner: Callable[[], None] = lambda: None
        self._users = frozenset(map(str, users))
        self._groups = frozenset(map(str, groups))
        self._state = state
        self._new_ids = {
            key.removeprefix(_MOVED): str(new)
            for key, new in stored.items()
            if key.startswith(_MOVED)
        }

    @property
    def owner_address(self) -> Address | None:
        return self.address(self.owner) if self.owner else None

    def is_private(self, chat: str) -> bool:
        return bool(chat) and (chat == self.owner or chat in self._users)

    def allows(self, chat: Id) -> bool:
        ids = {str(chat), self._first_id(str(chat))}
        return self.is_private(str(chat)) or not ids.isdisjoint(self._groups)

    def sender(self, chat: Id, user: Id, name: str) -> Sender:
        is_owner = str(user) == str(chat) == self.owner
        return Sender(str(user), "owner" if is_owner else "guest", name)

    def address(self, chat: Id, thread: str = "") -> Address:
        return Address(self.name, self._first_id(str(chat)), thread)

    def current(self, address: Address) -> Address:
        """``address`` as the service knows it now."""
        new = self._new_ids.get(address.chat)
        return replace(address, chat=new) if new else address

    async def set_owner(self, user: Id) -> None:
        await self._state.set(_OWNER, user)
        self.owner = str(user)
        self.on_new_owner()

    async def follow(self, old: Id, new: Id) -> None:
        if self.allows(old) and self._new_ids.get(str(old)) != str(new):
            await self._state.set(f"{_MOVED}{old}", new)
            self._new_ids[str(old)] = str(new)

    def _first_id(self, chat: str) -> str:
        return next((old for old, new in self._new_ids.items() if new == chat), chat)
