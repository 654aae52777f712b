"""Messages that the hub owes to a chat."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Annotated, Literal

from pydantic import Discriminator

from hub.channel import Address, Outgoing
from tau_core.codec import Codec
from tau_core.messages import Json

_MESSAGE: Codec[Outgoing] = Codec(Annotated[Outgoing, Discriminator("type")])
_PARTS: Codec[list[Json]] = Codec(list[Json])
_SELECT = "SELECT seq, key, turn, channel, chat, thread, message, state, sent, receipt FROM outbox"


@dataclass(eq=False, slots=True)
class Delivery:
    seq: int
    key: str
    turn: str
    address: Address
    record: str
    state: str  # pending, sent, failed, or shown for a window that reads the journal itself
    sent: int = 0  # parts
    receipt: str = ""  # of the latest part

    @property
    def message(self) -> Outgoing:
        return _MESSAGE.decode(self.record, f"Outgoing message {self.seq}")


def add(db: Connection, key: str, address: Address, message: Outgoing, turn: str) -> list[Delivery]:
    """The new delivery, or none if ``key`` is known."""
    record = _MESSAGE.encode(message)
    state, finished_at = ("shown", time.time()) if address.is_live else ("pending", None)
    added = db.execute(
        "INSERT INTO outbox (key, turn, channel, chat, thread, message, state, finished_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO NOTHING",
        (key, turn, address.channel, address.chat, address.thread, record, state, finished_at),
    )
    delivery = Delivery(added.lastrowid or 0, key, turn, address, record, state)
    return [delivery] if added.rowcount else []


def pending(db: Connection) -> list[Delivery]:
    return _select(db, "WHERE finished_at IS NULL")


def of_turn(db: Connection, turn: str) -> list[Delivery]:
    return _select(db, "WHERE turn = ?", turn)


def by_key(db: Connection, key: str) -> list[Delivery]:
    return _select(db, "WHERE key = ?", key)


def keep_parts(db: Connection, seq: int, parts: Sequence[Json]) -> None:
    db.execute("REPLACE INTO outbox_parts VALUES (?, ?)", (seq, _PARTS.encode(list(parts))))


def kept_parts(db: Connection, seq: int) -> list[Json]:
    row = db.execute("SELECT parts FROM outbox_parts WHERE delivery = ?", (seq,)).fetchone()
    return _PARTS.decode(row[0] if row else "", f"Outgoing message {seq}")


def advance(db: Connection, seq: int, sent: int, receipt: str) -> None:
    db.execute("UPDATE outbox SET sent = ?, receipt = ? WHERE seq = ?", (sent, receipt, seq))


def finish(db: Connection, seq: int, state: Literal["sent", "failed"], receipt: str = "") -> None:
    db.execute(
        "UPDATE outbox SET state = ?, receipt = ?, finished_at = ? WHERE seq = ?",
        (state, receipt, time.time(), seq),
    )


def hold(db: Connection, channel: str, chat: str, until: float) -> None:
    db.execute("REPLACE INTO holds (channel, chat, until) VALUES (?, ?, ?)", (channel, chat, until))


def holds(db: Connection) -> dict[tuple[str, str], float]:
    rows = db.execute("SELECT channel, chat, until FROM holds WHERE until > ?", (time.time(),))
    return {(channel, chat): until for channel, chat, until in rows}


def _select(db: Connection, condition: str, *values: object) -> list[Delivery]:
    rows = db.execute(f"{_SELECT} {condition} ORDER BY seq", values)
    return [
        Delivery(seq, key, turn, Address(channel, chat, thread), *rest)
        for seq, key, turn, channel, chat, thread, *rest in rows
    ]
