"""One question to a model, outside any conversation, whose answer has a set form.

The form is told in the prompt, given to the provider to enforce where it can, and checked here.
"""

import asyncio
import contextlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from tau_core.concurrency import call_foreign
from tau_core.config import BRAIN
from tau_core.errors import TauError, describe
from tau_core.messages import Json, Text, UserMessage
from tau_core.models.base import ConstraintViolation, ModelRequest
from tau_core.models.codec import decode
from tau_core.models.roles import RoleModels
from tau_core.secrets import scrub

if TYPE_CHECKING:
    from tau_core.schema_check import SchemaCheck

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_EARLY_ENDS = {
    "length": "was cut off at the length limit",
    "cap": "was cut off to stay under today's spending cap",
    "refusal": "was refused",
}


@dataclass(frozen=True, slots=True)
class _Form:
    instruction: str
    read: Callable[[str], Any]  # gives the value, or raises ConstraintViolation
    schema: Json | None = None


async def complete(
    models: RoleModels,
    prompt: str,
    *,
    system: str = "",
    role: str = BRAIN,
    choices: Sequence[str] | None = None,
    json_schema: Json | None = None,
    grammar: str | None = None,
    verify: Callable[[Any], Any] | None = None,
    max_tokens: int | None = None,
) -> Any:
    """The choice, the parsed JSON, or the text that fits ``grammar``, which is GBNF.

    ``verify``, plain or async, is given that value and says whether it will do.
    """
    _check_exactly_one(choices=choices, json_schema=json_schema, grammar=grammar)
    _check_arguments(prompt, system, verify, max_tokens)
    if choices is not None:
        form = _choice_form(choices)
    elif json_schema is not None:
        form = await asyncio.to_thread(_json_form, json_schema)  # jsonschema is slow to import
    else:
        form = _grammar_form(grammar, verify)
    request = ModelRequest(
        scrub(f"{system}\n\n{form.instruction}".lstrip()),
        [UserMessage((Text(scrub(prompt)),))],
        max_output_tokens=max_tokens,
        json_schema=form.schema,
        grammar=grammar,
    )
    reply = await models.complete_aside(role, request)
    output = "".join(block.text for block in reply.content if block.type == "text")
    if fault := _EARLY_ENDS.get(reply.stop_reason):
        raise ConstraintViolation(fault, output)
    value = await asyncio.to_thread(form.read, output)
    if verify:
        await _verify(verify, value, output)
    return value


def _check_exactly_one(**constraints: object) -> None:
    given = [name for name, value in constraints.items() if value is not None]
    if len(given) != 1:
        raise TauError(
            "complete takes exactly one of choices, json_schema and grammar, "
            f"and was given {' and '.join(given) or 'none'}."
        )


def _check_arguments(prompt: object, system: object, verify: object, max_tokens: object) -> None:
    if not (isinstance(prompt, str) and prompt.strip()):
        raise TauError("prompt must be text that is not empty.")
    if not isinstance(system, str):
        raise TauError("system must be text.")
    if not (verify is None or callable(verify)):
        raise TauError("verify must be a function.")
    if not (max_tokens is None or (type(max_tokens) is int and max_tokens > 0)):
        raise TauError("max_tokens must be a whole number above 0.")


def _choice_form(choices: object) -> _Form:
    listed = list(choices) if isinstance(choices, list | tuple) else []
    if not (listed and all(isinstance(choice, str) and choice.strip() for choice in listed)):
        raise TauError("choices must be a list of one or more texts, none of them empty.")

    def read(output: str) -> Any:
        said: list[object] = [output, output.strip()]
        with contextlib.suppress(ConstraintViolation):
            value = _parsed(output)
            said.append(value.get("choice") if isinstance(value, dict) else value)
        if found := [text for text in said if text in listed]:
            return found[0]
        raise ConstraintViolation("is not one of the choices", output)

    # Most providers enforce only a schema that is an object.
    choice = {"type": "string", "enum": list(dict.fromkeys(listed))}
    return _Form(
        'Answer only with the JSON {"choice": CHOICE}, where CHOICE is one of '
        + json.dumps(listed, ensure_ascii=False),
        read,
        {"type": "object", "properties": {"choice": choice}, "required": ["choice"]},
    )


def _json_form(schema: object) -> _Form:
    if not isinstance(schema, dict):
        raise TauError("json_schema must be a dict.")
    try:
        text = json.dumps(schema, ensure_ascii=False, allow_nan=False)
        check = _check_for(text)
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise TauError(f"json_schema is not valid: {describe(error)}.") from None

    def read(output: str) -> Any:
        value = _parsed(output)
        if fault := check.fault_in(value):
            raise ConstraintViolation(f"does not fit json_schema: {fault}", output)
        return value

    return _Form(f"Answer only with JSON that fits this JSON schema:\n{text}", read, decode(text))


@lru_cache(maxsize=32)  # a fan-out brings the same one many times
def _check_for(schema_text: str) -> "SchemaCheck":
    from tau_core.schema_check import SchemaCheck

    return SchemaCheck(decode(schema_text))


def _grammar_form(grammar: object, verify: object) -> _Form:
    if not (isinstance(grammar, str) and grammar.strip()):
        raise TauError("grammar must be text in GBNF.")
    if verify is None:
        raise TauError("grammar needs verify, a function that checks the text: few models obey it.")
    return _Form(f"Answer only with text that fits this GBNF grammar:\n{grammar}", str)


def _parsed(output: str) -> Any:
    """A model that nothing holds to the form likes to put it in a code fence."""
    fenced = _FENCED.fullmatch(output.strip())
    try:
        return decode(fenced[1] if fenced else output)
    except ValueError:
        raise ConstraintViolation("is not JSON", output) from None


async def _verify(verify: Callable[[Any], Any], value: Any, output: str) -> None:
    try:
        passed = await call_foreign(verify, value)
    except Exception as error:
        raise ConstraintViolation(f"made verify raise {describe(error)}", output) from error
    if not passed:
        raise ConstraintViolation("did not pass verify", output)
