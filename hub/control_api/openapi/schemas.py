"""What the routes answer, as JSON Schema."""

from typing import get_args

from hub.journal.inbox import Ending
from hub.lifecycle import State
from tau_core.messages import Json

TEXT: Json = {"type": "string"}
FLAG: Json = {"type": "boolean"}
COUNT: Json = {"type": "integer"}
NUMBER: Json = {"type": "number"}
TIME: Json = {"type": "number", "description": "Unix seconds."}
OBJECT: Json = {"type": "object"}


def record(optional: Json | None = None, /, **required: Json) -> Json:
    return OBJECT | {"properties": required | (optional or {}), "required": list(required)}


def list_of(item: Json) -> Json:
    return {"type": "array", "items": item}


def map_of(value: Json) -> Json:
    return OBJECT | {"additionalProperties": value}


def one_of(*words: str) -> Json:
    return TEXT | {"enum": list(words)}


def or_null(schema: Json) -> Json:
    return {"anyOf": [schema, {"type": "null"}]}


ERROR = record(error=TEXT)
NOTHING = record()

_STATE = one_of("open", *get_args(Ending))
_SERVICE = record(state=one_of(*get_args(State)), reason=TEXT, last_progress=or_null(TIME))

STATUS = record(
    version=TEXT,
    uptime_s=NUMBER,
    language=TEXT,
    temporary=FLAG,
    last_crash=or_null(record(pid=COUNT, started_at=TIME, noticed_at=TIME)),
    approvals_pending=COUNT,
    storage_fault=or_null(TEXT),
    services=map_of(_SERVICE),
)

_MESSAGE = {
    "id": TEXT,
    "conversation": TEXT,
    "channel": TEXT,
    "text": TEXT,
    "state": _STATE,
    "delivery": one_of("", "sending", "undelivered"),
}
_REPLY = record(
    {"name": TEXT, "quiet": FLAG, "code": TEXT},
    id=TEXT,
    text=TEXT,
    markdown=FLAG,
    file=or_null(TEXT),
)

GIST = record(**_MESSAGE, at=TIME)
STORY = record(
    **_MESSAGE,
    reason=TEXT,
    turn=TEXT,
    timezone=or_null(TEXT),
    replies=list_of(_REPLY),
    trail=list_of(record(at=TIME, text=TEXT)),
)
APPROVAL = record(
    id=TEXT, conversation=TEXT, turn=TEXT, tool=TEXT, arguments=OBJECT, text=TEXT, expires_at=TIME
)

_CALL = record(id=TEXT, tool=TEXT, arguments=OBJECT)
_ENTRY = record(
    {"tool_calls": list_of(_CALL), "tool": TEXT, "is_error": FLAG, "extension": TEXT},
    id=TEXT,
    at=TIME,
    turn=TEXT,
    role=one_of("user", "assistant", "tool", "note"),
    text=TEXT,
)
CONVERSATION = record(name=TEXT, session=TEXT, role=TEXT, thinking=or_null(TEXT))
HISTORY = record(name=TEXT, session=TEXT, entries=list_of(_ENTRY))

_PLACE = {"session": TEXT, "conversation": TEXT, "current": FLAG}
_ITEM = record(type=TEXT, key=TEXT, at=TIME) | {"additionalProperties": True}

SESSION = record(**_PLACE, name=TEXT, title=TEXT, at=TIME)
TIMELINE = record(
    **_PLACE, start=COUNT, stop=COUNT, length=COUNT, branch=TEXT, items=list_of(_ITEM)
)
_ROW = record(
    {"extension": TEXT},
    id=TEXT,
    at=TIME,
    kind=one_of("user", "assistant", "tool", "note", "summary", "branch"),
    text=TEXT,
    label=TEXT,
    depth=COUNT,
    **dict.fromkeys(("on_path", "is_leaf", "elided", "starts_branch"), FLAG),
)
TREE = record(session=TEXT, name=TEXT, total=COUNT, start=COUNT, rows=list_of(_ROW))
HITS = record(hits=list_of(record(**_PLACE, at=TIME, text=TEXT)), complete=FLAG)

_TALLIED = ("calls", "estimated_calls", "input", "output", "cache_read", "cache_write")
_TALLIES = map_of(record(**dict.fromkeys(_TALLIED, COUNT), price=TEXT, usd=NUMBER))

SPENDING = record(
    date=TEXT,
    cap_usd=NUMBER,
    spent_usd=NUMBER,
    models=_TALLIES,
    days=list_of(record(date=TEXT, usd=NUMBER, models=_TALLIES)),
)

_RUN = record(due=TEXT, at=TEXT, state=TEXT, missed=COUNT, message=TEXT, reason=TEXT, session=TEXT)
_SCHEDULED = {
    **dict.fromkeys(("id", "kind", "text", "zone", "conversation", "note", "summary"), TEXT),
    "state": one_of("active", "paused", "over"),
    "next": or_null(TEXT),
    "cron": or_null(TEXT),
    "repeats": or_null(TEXT),
    "runs": list_of(_RUN),
}
SCHEDULE = record(entries=list_of(record(**_SCHEDULED)), damaged=map_of(TEXT), fires=FLAG)
NEW_ENTRY = record(**_SCHEDULED, message=TEXT, fires=FLAG)

FACTS = record(facts=list_of(record(id=TEXT, text=TEXT, heading=TEXT, outside=FLAG)))

_WORKER = record(state=TEXT, detail=TEXT, progress=or_null(NUMBER))
VOICE = record(hearing=_WORKER, speaking=_WORKER)

MCP_SERVERS = record(servers=list_of(OBJECT), problem=TEXT, on_demand=FLAG)
