"""The grants that outlast a request, and those that an open approval offers."""

import contextlib
import json
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from hub.journal import state
from tau_core.codec import Codec
from tau_core.errors import DamagedRecordError
from tau_core.grants import ALWAYS, Grant, Scope, Subject

OWNER = "rules"  # by id: a grant, or for a rule just its command
_OFFERS = "offered_grants"  # by the id of an approval

_RECORD: Codec[Grant | str] = Codec(Grant | str)
_OFFER: Codec[list[Grant]] = Codec(list[Grant])


def every(db: Connection) -> list[Grant]:
    """A damaged record allows nothing."""
    found = []
    for key, text in state.records(db, OWNER).items():
        with contextlib.suppress(DamagedRecordError):
            record = _RECORD.decode(text, key)
            grant = Grant(ALWAYS, Subject("command", record)) if isinstance(record, str) else record
            if grant.id == key:
                found.append(grant)
    return sorted(found, key=lambda g: (g.scope.kind, g.scope.name, str(g.subject)))


def add(db: Connection, grants: Iterable[Grant]) -> None:
    for grant in grants:
        record = grant.subject.name if grant.is_rule else json.loads(_RECORD.encode(grant))
        state.put(db, OWNER, grant.id, record)


def remove(db: Connection, grants: Iterable[Grant]) -> None:
    rows = [(OWNER, grant.id) for grant in grants]
    db.executemany("DELETE FROM state WHERE owner = ? AND key = ?", rows)


def replace(db: Connection, scope: Scope, subjects: Sequence[Subject]) -> None:
    remove(db, (grant for grant in every(db) if grant.scope == scope))
    add(db, (Grant(scope, subject) for subject in subjects))


def offer(db: Connection, approval: str, grants: list[Grant]) -> None:
    """What the answer "always" to that approval will grant."""
    state.put(db, _OFFERS, approval, json.loads(_OFFER.encode(grants)))


def close_offer(db: Connection, approval: str, is_taken: bool) -> None:
    """In the transaction that stores the answer, so that no crash comes between the two."""
    if is_taken and (text := state.records(db, _OFFERS, approval, approval).get(approval)):
        add(db, _OFFER.decode(text, approval))
    db.execute("DELETE FROM state WHERE owner = ? AND key = ?", (_OFFERS, approval))


def was_given_for_request(db: Connection, turn: str, call_ending: str) -> bool:
    query = (
        "SELECT 1 FROM approvals WHERE turn = ?1 AND state = 'approved' AND scope = 'request'"
        " AND substr(call, -length(?2)) = ?2"
    )
    return db.execute(query, (turn, call_ending)).fetchone() is not None
