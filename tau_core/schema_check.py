"""Hold JSON to a schema. Nothing is ever fetched for a ``$ref``."""

from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from tau_core.errors import TauError

SHOWN_CHARS = 300


class SchemaCheck:
    def __init__(self, schema: Any) -> None:
        self._schema, self._dialect = schema, dialect_of(schema)
        root = Resource.from_contents(schema, default_specification=DRAFT202012)
        try:
            self._dialect.check_schema(schema)
            _follow_references(root, Registry().resolver_with_root(root))
        except SchemaError as error:
            raise TauError(f"json_schema is not valid: {_explain(error)}.") from None

    def fault_in(self, value: Any) -> str | None:
        try:
            error = main_error(self._dialect, self._schema, value)
        except (RecursionError, Unresolvable):
            raise TauError("json_schema has a $ref that never reaches a schema.") from None
        return _explain(error) if error else None


def dialect_of(schema: Any) -> Any:
    return validator_for(schema, Draft202012Validator)


def main_error(dialect: Any, schema: Any, value: Any) -> ValidationError | None:
    """With an empty registry, no reference is ever fetched."""
    error: ValidationError | None = best_match(
        dialect(schema, registry=Registry()).iter_errors(value)
    )
    return error


def complaint_of(error: ValidationError | SchemaError) -> str:
    """The end of its message, since the start quotes the whole value."""
    return error.message[-SHOWN_CHARS:]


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


def _explain(error: ValidationError | SchemaError) -> str:
    return f"at {error.json_path}, {complaint_of(error)}"
