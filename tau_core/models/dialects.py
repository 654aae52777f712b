"""A JSON schema for a reply, in the subsets that providers can enforce."""

from collections.abc import Callable
from typing import Any

from tau_core.messages import Json

_NAMED_PARTS = ("properties", "$defs", "definitions")
_PARTS = ("items", "prefixItems", "anyOf", "allOf", "oneOf")
_BEYOND_CLAUDE = {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
}


def for_openai(schema: Json) -> Json:
    """Strict mode takes only closed objects in which every property is required."""
    strict = True

    def close(part: Json) -> Json:
        nonlocal strict
        part = _closed(part)
        if part.get("type") == "object" or "properties" in part:
            optional = part.get("properties", {}).keys() - set(part.get("required", ()))
            strict &= part.get("additionalProperties") is False and not optional
        return part

    closed = _rewritten(schema, close)
    return {"name": "answer", "schema": closed if strict else schema, "strict": strict}


def for_claude(schema: Json) -> Json:
    """Closed objects, and no bounds: those are left to the prompt and the local check."""

    def simplify(part: Json) -> Json:
        return _closed({key: value for key, value in part.items() if key not in _BEYOND_CLAUDE})

    simple: Json = _rewritten(schema, simplify)
    return simple


def _closed(part: Json) -> Json:
    """An object that names its properties needs no others."""
    named = part.get("properties")
    if named and named.keys() >= set(part.get("required", ())):
        return {"additionalProperties": False} | part
    return part


def _rewritten(schema: Any, change: Callable[[Json], Json]) -> Any:
    if isinstance(schema, list):
        return [_rewritten(part, change) for part in schema]
    if not isinstance(schema, dict):
        return schema
    parts = {key: _rewritten(schema[key], change) for key in _PARTS if key in schema}
    for key in schema.keys() & _NAMED_PARTS:
        parts[key] = {name: _rewritten(part, change) for name, part in schema[key].items()}
    return change(schema | parts)
