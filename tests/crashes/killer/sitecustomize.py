"""On ``PYTHONPATH``, this kills a process just before and just after each kind of SQLite commit.

A kind is a statement that writes, without its values. ``KILL_RECORD`` names the file that lists
the kills so far, so each life of the process gets one step further than the last.
"""

import os
import re
import signal
import sqlite3
from functools import partial
from pathlib import Path

RECORD = Path(os.environ["KILL_RECORD"])

# Nothing rests on trails and pruning. Of the schema, each file's first script is enough.
_WRITES = re.compile(r"\s*(INSERT(?! INTO trail)|REPLACE|UPDATE|CREATE TABLE (inbox|records))")
_VALUE = re.compile(r"'(?:[^']|'')*'|-?\b\d[\d.e+]*|\bNULL\b")
_TYPE = re.compile(r'"type": ?"(\w+)"')  # of a session's entry, or of a message to send


def kind_of(statement):
    return " ".join([*_VALUE.sub("?", statement).split(), *sorted(set(_TYPE.findall(statement)))])


def die_once(moment, kinds):
    if new := {f"{moment} {kind}" for kind in kinds} - set(RECORD.read_text().splitlines()):
        with RECORD.open("a") as record:
            record.writelines(f"{line}\n" for line in new)
        os.kill(os.getpid(), signal.SIGKILL)


def then_maybe_die(method):
    def run(self, *arguments):
        result = method(self, *arguments)
        if not self.in_transaction:
            self.after_commit()
        return result

    return run


class Connection(sqlite3.Connection):
    def __init__(self, database, *arguments, **options):
        super().__init__(database, *arguments, **options)
        self.kinds = set()
        if Path(database).name in ("tau.db", "sessions.db"):
            self.set_trace_callback(self.before_statement)

    def before_statement(self, statement):
        if _WRITES.match(statement):
            self.kinds.add(kind_of(statement))
        elif statement.strip().upper().startswith("COMMIT"):
            die_once("before", self.kinds)

    def after_commit(self):
        if kinds := self.kinds:
            self.kinds = set()
            die_once("after", kinds)

    __exit__ = then_maybe_die(sqlite3.Connection.__exit__)
    commit = then_maybe_die(sqlite3.Connection.commit)
    execute = then_maybe_die(sqlite3.Connection.execute)
    executescript = then_maybe_die(sqlite3.Connection.executescript)


sqlite3.connect = partial(sqlite3.connect, factory=Connection)
