"""Check arguments against a server's JSON schema, which is a stranger's and may be wrong."""

import json
import re
import time
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache
from typing import Any

import pydantic_core
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.validators import extend

from hub.channel import Json
from tau_core.errors import TauError
from tau_core.schema_check import complaint_of, dialect_of, main_error

QUICK_CHECK_S = 0.02  # of processor time
QUICK_MATCH_CHARS = 1000

_PLAIN_PROPERTY = re.compile(r"[\w.-]{1,64}", re.ASCII)
# jsonschema follows these with code of its own, which no deadline reaches.
_UNBOUNDED = re.compile(r'"(?:patternProperties|unevaluatedProperties|unevaluatedItems)"')

_deadline: ContextVar[float] = ContextVar("deadline")


class TooHard(Exception):
    """This check could take for ever, and only a process can be stopped."""


def check_arguments(schema: Json, arguments: Json) -> None:
    _check(dialect_of(schema), schema, arguments)


def check_quickly(schema: Json, arguments: Json) -> None:
    """Like ``check_arguments``, but it raises ``TooHard`` rather than hold up the hub."""
    if _UNBOUNDED.search(text := json.dumps(schema)):
        raise TooHard
    _deadline.set(time.thread_time() + QUICK_CHECK_S)
    _check(_hurried(dialect_of(schema)), json.loads(text, object_hook=_without_dialect), arguments)


def _check(dialect: Any, schema: Json, arguments: Json) -> None:
    try:
        error = main_error(dialect, schema, arguments)
    except re.error:  # a pattern in JavaScript's dialect, which the server will check itself
        return
    except TooHard:
        raise
    except Exception:
        raise TauError("The server's schema for this tool is broken.") from None
    if error:
        place = ".".join(map(str, error.absolute_path))
        raise TauError(f"{place}: {complaint_of(error)}" if place else complaint_of(error))


def _without_dialect(part: Json) -> Json:
    """Or jsonschema would go back to its own validator there."""
    return {k: v for k, v in part.items() if not (k == "$schema" and isinstance(v, str))}


@cache
def _hurried(dialect: Any) -> Any:
    def in_time(check: Any) -> Any:
        def run(*arguments: Any) -> Any:
            if time.thread_time() > _deadline.get():
                raise TooHard
            return check(*arguments)

        return run

    checks = {**dialect.VALIDATORS, "pattern": _match_in_linear_time}
    timed = {keyword: in_time(check) for keyword, check in checks.items()}
    return extend(dialect, timed)  # type: ignore[no-untyped-call]


def _match_in_linear_time(_: Any, pattern: str, text: Any, __: Json) -> Iterator[ValidationError]:
    """pydantic's engine never backtracks, and so knows no lookaround."""
    if not isinstance(text, str):
        return
    if len(text) > QUICK_MATCH_CHARS:
        raise TooHard
    try:
        matcher = pydantic_core.SchemaValidator({"type": "str", "pattern": pattern})
    except pydantic_core.SchemaError:
        raise TooHard from None
    if not matcher.isinstance_python(text):
        yield ValidationError(f"{text!r} does not match {pattern!r}")


def suits_every_provider(schema: Json) -> bool:
    """One schema that a provider dislikes makes it refuse the whole request."""
    try:
        Draft202012Validator.check_schema(schema)
    except Exception:  # a pattern can raise nearly anything
        return False
    is_plain = schema.get("type") == "object" and not schema.keys() & {"allOf", "anyOf", "oneOf"}
    return is_plain and all(map(_PLAIN_PROPERTY.fullmatch, schema.get("properties", ())))
