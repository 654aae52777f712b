"""Hold a model's JSON to a schema. Nothing is ever fetched for a ``$ref``."""

from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from tau_core.errors import TauError
from tau_core.models.codec import decode

SHOWN_CHARS = 300


class SchemaCheck:
    def __init__(self, schema_text: str) -> None:
        schema = decode(schema_text)
        kind = validator_for(schema, Draft202012Validator)
        root = Resource.from_contents(schema, default_specification=DRAFT202012)
        try:
            kind.check_schema(schema)
            _follow_references(root, Registry().resolver_with_root(root))
        except SchemaError as error:
            raise TauError(f"json_schema is not valid: {_explain(error)}.") from None
        self._validator = kind(schema, registry=Registry())

    def fault_in(self, value: Any) -> str | None:
        try:
            error = best_match(self._validator.iter_errors(value))
        except (RecursionError, Unresolvable):
            raise TauError("json_schema has a $ref that never reaches a schema.") from None
        return _explain(error) if error else None


schema_check = lru_cache(maxsize=32)(SchemaCheck)  # a fan-out brings the same one many times


def _follow_references(part: Resource[Any], resolver: Any) -> None:
    if isinstance(part.contents, dict) and (target := part.contents.get("$ref")):
        try:
            resolver.lookup(target)
        except Unresolvable:
            raise TauError(
                f"json_schema refers to '{target}', which is not in it. Nothing is fetched."
            ) from None
    for inner in part.subresources():
        _follow_references(inner, resolver.in_subresource(inner))


def _explain(error: Any) -> str:
    return f"at {error.json_path}, {error.message[-SHOWN_CHARS:]}"
