"""The files in ``memory/`` as passages of the index."""

import time
from sqlite3 import Connection

from tau_core.errors import TauError
from tau_core.home import version_of
from tau_core.logs import get_logger
from tau_core.memory import index
from tau_core.memory.facts import facts_in, is_facts_file
from tau_core.memory.index import pieces_of
from tau_core.memory.search import Passage
from tau_core.memory.store import MarkdownStore

log = get_logger(__name__)


def refresh_notes(db: Connection, store: MarkdownStore) -> None:
    """Only the files that have changed are read."""
    names, known = store.list("memory"), index.marks(db)
    for gone in known.keys() - names:
        index.drop(db, gone)
    for name in names:
        version = str(version_of(store.path_of(name)))
        if version != known.get(name):
            index.replace(db, name, version, _passages(store, name))


def _passages(store: MarkdownStore, name: str) -> list[Passage]:
    try:
        document = store.load(name)
    except TauError as error:
        log.warning(f"{error} It cannot be recalled.")
        return []
    # A note's name is often its subject, which its lines then leave unsaid.
    title = "" if is_facts_file(name) else f"{name.removeprefix('memory/')}: "
    now = time.time()
    return [
        Passage(name, title + piece, now, outside=fact.is_from_outside)
        for fact in facts_in(document)
        for piece in pieces_of(fact.in_context)
    ]
