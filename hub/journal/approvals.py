"""Questions to the owner, and the tool calls that were started."""

import json
import math
import time
from dataclasses import astuple, dataclass, fields, replace
from sqlite3 import Connection

from hub.channel import ONCE, Json


@dataclass(eq=False, slots=True)
class Approval:
    """A question. Without ``choices`` it takes yes or no; with them it approves nothing."""

    id: str
    call: str
    turn: str
    conversation: str
    tool: str  # empty unless it is about a call
    arguments: str  # JSON
    text: str  # as shown
    asked_at: float
    expires_at: float
    state: str = "pending"  # or a verdict
    scope: str = ONCE  # of the yes
    scopes: tuple[str, ...] = (ONCE,)  # that it offers

    @property
    def choices(self) -> tuple[str, ...]:
        return () if self.tool else tuple(json.loads(self.arguments).get("choices", ()))

    @property
    def answer(self) -> str:
        """The owner's words, to a question with choices."""
        return str(json.loads(self.arguments).get("answer", ""))

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "conversation": self.conversation,
            "turn": self.turn,
            "tool": self.tool,
            "arguments": json.loads(self.arguments),
            "text": self.text,
            "expires_at": self.expires_at,
            "scopes": self.scopes,
        }


_COLUMNS = ", ".join(field.name for field in fields(Approval))


def add(db: Connection, approval: Approval) -> None:
    values = (*astuple(approval)[:-1], " ".join(approval.scopes))
    db.execute(f"INSERT INTO approvals ({_COLUMNS}) VALUES ({','.join('?' * len(values))})", values)


def pending(db: Connection) -> list[Approval]:
    return _select(db, "state = 'pending' ORDER BY asked_at")


def by_id(db: Connection, name: str) -> Approval | None:
    return next(iter(_select(db, "id = ?", name)), None)


def is_pending(db: Connection, name: str) -> bool:
    return bool(_select(db, "id = ? AND state = 'pending'", name))


def for_call(db: Connection, turn: str, call: str, tool: str, arguments: str) -> Approval | None:
    """An approval counts only for the arguments that it showed, and only once."""
    condition = "turn = ? AND call = ? AND tool = ? AND arguments = ? AND NOT consumed"
    return next(iter(_select(db, condition, turn, call, tool, arguments)), None)


def settle(db: Connection, name: str, state: str, consumed: bool = False) -> bool:
    """Whether this was the first answer."""
    query = "UPDATE approvals SET state = ?, consumed = ? WHERE id = ? AND state = 'pending'"
    return db.execute(query, (state, consumed, name)).rowcount == 1


def keep_scope(db: Connection, name: str, scope: str) -> None:
    db.execute("UPDATE approvals SET scope = ? WHERE id = ?", (scope, name))


def keep_answer(db: Connection, name: str, answer: str) -> None:
    query = "UPDATE approvals SET arguments = json_set(arguments, '$.answer', ?) WHERE id = ?"
    db.execute(query, (answer, name))


def start_run(db: Connection, turn: str, call: str, tool: str, arguments: str) -> None:
    db.execute("UPDATE approvals SET consumed = 1 WHERE turn = ? AND call = ?", (turn, call))
    db.execute(
        "INSERT INTO tool_runs VALUES (?, ?, ?, ?, ?)", (call, turn, tool, arguments, time.time())
    )


def start_run_under(db: Connection, turn: str, call: str) -> None:
    """A subtask of ``call`` acts."""
    row = (f"under:{call}", turn, time.time())
    db.execute("INSERT OR IGNORE INTO tool_runs VALUES (?, ?, '', '', ?)", row)


def was_started(db: Connection, call: str) -> bool:
    """A call that acted through subtasks can resume, so it counts only once its turn is over."""
    query = (
        "SELECT 1 FROM tool_runs WHERE call = ? OR call = ?"
        " AND NOT EXISTS (SELECT 1 FROM inbox WHERE id = tool_runs.turn AND finished_at IS NULL)"
    )
    return db.execute(query, (call, f"under:{call}")).fetchone() is not None


def is_complete_since(db: Connection, at: float) -> bool:
    """A restore or a repair may have lost the record of calls that were asked for before it."""
    query = (
        "SELECT 1 FROM state WHERE owner = 'hub' AND key = 'restored_at'"
        " AND CAST(value AS REAL) >= ?"
    )
    return db.execute(query, (at,)).fetchone() is None


def started_any(db: Connection, turn: str) -> bool:
    return db.execute("SELECT 1 FROM tool_runs WHERE turn = ?", (turn,)).fetchone() is not None


def last_message(db: Connection, until: float = math.inf) -> int:
    """The place in the inbox after which a message is news to a question."""
    query = "SELECT seq FROM inbox WHERE received_at <= ? ORDER BY seq DESC LIMIT 1"
    return int((db.execute(query, (until,)).fetchone() or (0,))[0])


def _select(db: Connection, condition: str, *values: object) -> list[Approval]:
    rows = db.execute(f"SELECT {_COLUMNS} FROM approvals WHERE {condition}", values)
    return [replace(Approval(*row), scopes=tuple(scopes.split())) for *row, scopes in rows]
