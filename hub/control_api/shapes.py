"""JSON in and out: a request is checked against a shape, and refused by its first fault."""

from collections.abc import Callable
from typing import Any, TypeVar

from aiohttp import web
from pydantic import BaseModel, ConfigDict, GetPydanticSchema, ValidationError
from pydantic_core import core_schema, to_json

from hub.programs.json_values import MAX_SHAPED_VALUES, limit_values
from hub.traits import Traits, channels_that
from tau_core.errors import TauError
from tau_core.messages import Json


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


ShapeT = TypeVar("ShapeT", bound=Shape)


def parse(shape: type[ShapeT], data: bytes | Json) -> ShapeT:
    try:
        if isinstance(data, bytes):
            limit_values(data, MAX_SHAPED_VALUES)
            return shape.model_validate_json(data)
        return shape.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:64] or "body"
        raise TauError(f"{place}: {first['msg']}.") from None


def channel_that(has_trait: Callable[[Traits], object]) -> GetPydanticSchema:
    """Limits a field to the names of the declared channels with that trait."""
    return GetPydanticSchema(lambda *_: core_schema.literal_schema(channels_that(has_trait)))


def json_response(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=to_json(value), status=status, content_type="application/json")
