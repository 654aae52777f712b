"""Short ways to write the JSON Schema of a route's answer."""

from tau_core.messages import Json

BYTES, EVENTS = "application/octet-stream", "text/event-stream"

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


NOTHING = record()
