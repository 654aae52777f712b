"""What a message holds, and where its answer goes."""

import contextlib
from typing import Annotated

from pydantic import BaseModel, StringConstraints, ValidationError, WrapValidator
from pydantic_core.core_schema import ValidatorFunctionWrapHandler

from hub.control_api.shapes import Shape, parse
from hub.programs.json_values import MAX_FREE_VALUES, limit_values
from hub.services.nats.settings import Token
from tau_core.errors import TauError

MAX_MESSAGE_BYTES = 1_000_000
DEFAULT_REPLY_TO = "default"

Label = Annotated[str, StringConstraints(max_length=256)]


class Request(Shape):
    text: str
    context: str = ""
    conversation: Label = ""
    id: Label = ""
    reply_to: Token = DEFAULT_REPLY_TO


class Ticket(BaseModel):
    """All that it takes to address an answer."""

    key: str  # the same for a message on every hub, at every delivery
    id: str
    reply_to: str


def _or_empty(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        return ""


class _Legible(BaseModel):
    id: Annotated[Label, WrapValidator(_or_empty)] = ""
    reply_to: Annotated[Token, WrapValidator(_or_empty)] = ""


def read_request(data: bytes) -> Request:
    if len(data) > MAX_MESSAGE_BYTES:
        raise TauError(f"A message can hold at most {MAX_MESSAGE_BYTES:,} bytes.")
    return parse(Request, data)


def ticket_for(key: str, data: bytes) -> Ticket:
    """From whatever can be read, so that a refusal too finds its sender."""
    legible = _Legible()
    with contextlib.suppress(TauError, ValidationError):
        limit_values(data, MAX_FREE_VALUES)
        legible = _Legible.model_validate_json(data)
    return Ticket(key=key, id=legible.id, reply_to=legible.reply_to or DEFAULT_REPLY_TO)
