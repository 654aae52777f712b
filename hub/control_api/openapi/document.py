"""Put the description together from the routes that are being served."""

import pkgutil
import re
from collections.abc import Iterable, Sequence
from http import HTTPStatus

from hub.control_api.openapi.operations import JSON, OPERATIONS, Operation, Shape
from hub.control_api.openapi.schemas import ERROR, TEXT
from hub.control_api.routes import Route
from tau_core.components import own_version
from tau_core.messages import Json

_USUAL_REFUSALS = {
    400: "The request is malformed.",
    403: "The Host or Origin is foreign, or the token lacks the scope.",
    404: "There is no such thing.",
    413: "The request is too large.",
    503: "It cannot be done now; nothing was accepted.",
}
_ANY_METHOD = ("GET", "POST", "DELETE")
_SECURITY = {
    "owner": {"type": "http", "scheme": "bearer", "description": "From data/control.token."},
    "program": {"type": "http", "scheme": "bearer", "description": "From `tau token create`."},
}


def describe(routes: Iterable[Route], host: str) -> Json:
    paths: dict[str, Json] = {}
    models: Json = {"Error": ERROR}
    for route in routes:
        for method in _methods(route):
            paths.setdefault(route.path, {})[method.lower()] = _operation(method, route, models)
    return {
        "openapi": "3.1.0",
        "info": {"title": "tau control API", "version": own_version()},
        "servers": [{"url": f"http://{host}"}],
        "paths": paths,
        "components": {"schemas": models, "securitySchemes": _SECURITY},
    }


def _methods(route: Route) -> Sequence[str]:
    if route.method != "*":
        return [route.method]
    return [m for m in _ANY_METHOD if f"{m} {route.path}" in OPERATIONS] or _ANY_METHOD


def _operation(method: str, route: Route, models: Json) -> Json:
    programs = [{"program": [scope]} for scope in route.scopes]
    described: Json = {
        "operationId": "_".join(re.findall(r"[a-z0-9]+", f"{method} {route.path}".lower())),
        "security": [] if route.public else [{"owner": []}, *programs],
        "parameters": [
            _parameter(name, "path", TEXT | {"pattern": f"^(?:{pattern})$"}, True)
            for name, pattern in route.parameters.items()
        ],
    }
    known = OPERATIONS.get(f"{method} {route.path}")
    if known is None:
        return described | {"responses": {"default": {"description": "A plug-in's answer."}}}
    query = _schema(known.query, models)
    for name, schema in query["properties"].items():
        described["parameters"] += [
            _parameter(name, "query", schema, name in query.get("required", ()))
        ]
    if content := _content(_schema(known.body, models) if known.body else None, known.takes):
        described["requestBody"] = {"required": not known.takes, "content": content}
    return described | {"summary": known.summary, "responses": _responses(known, route.public)}


def _parameter(name: str, place: str, schema: Json, required: bool) -> Json:
    if "anyOf" in schema:  # a URL spells None by leaving the parameter out
        schema = schema["anyOf"][0]
    return {"name": name, "in": place, "required": required, "schema": schema}


def _responses(known: Operation, public: bool) -> Json:
    success = {
        "description": HTTPStatus(known.status).phrase,
        "content": _content(known.answer, known.gives),
    }
    if known.has_own_refusals:
        return {str(known.status): success, "default": {"description": "As its protocol says."}}
    refusals = {**_USUAL_REFUSALS, **known.refusals}
    if not public:
        refusals[401] = "The token is missing, wrong or revoked."
    error = _content({"$ref": "#/components/schemas/Error"})
    return {str(known.status): success} | {
        str(status): {"description": cause, "content": error}
        for status, cause in sorted(refusals.items())
    }


def _content(as_json: Json | None, other_type: str = "") -> Json:
    content: Json = {JSON: {"schema": as_json}} if as_json else {}
    return content | {other_type: {}} if other_type else content


def _schema(shape: Shape, models: Json) -> Json:
    """The models that a model refers to go into ``models``."""
    if not isinstance(shape, str):
        return shape
    model = pkgutil.resolve_name(shape)
    schema: Json = model.model_json_schema(ref_template="#/components/schemas/{model}")
    models |= schema.pop("$defs", {})
    return schema | {"title": schema["title"].lstrip("_")}
