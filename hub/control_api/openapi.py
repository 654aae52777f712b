"""The routes that are being served, as OpenAPI 3.1. It is imported when that is asked for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from http import HTTPStatus

from hub.control_api.routes import Route
from hub.control_api.schemas import TEXT, record
from hub.control_api.shapes import Shape
from tau_core.components import own_version
from tau_core.messages import Json

_USUAL_REFUSALS = {
    400: "The request is malformed.",
    403: "The Host or Origin is foreign, or the token lacks the scope.",
    404: "There is no such thing.",
    413: "The request is too large.",
    503: "It cannot be done now; nothing was accepted.",
}
_SECURITY = {
    "owner": {"type": "http", "scheme": "bearer", "description": "From data/control.token."},
    "program": {"type": "http", "scheme": "bearer", "description": "From `tau token create`."},
}


def describe(routes: Iterable[Route], host: str) -> Json:
    paths: dict[str, Json] = defaultdict(dict)
    models: Json = {"Error": record(error=TEXT)}
    for route in routes:
        for method in _methods(route):
            paths[route.bare_path][method.lower()] = _operation(method, route, models)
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
    return ["POST"] if route.body else ["GET", "POST", "DELETE"]


def _operation(method: str, route: Route, models: Json) -> Json:
    programs = [{"program": [scope]} for scope in route.scopes]
    described: Json = {
        "operationId": "_".join(re.findall(r"[a-z0-9]+", f"{method} {route.bare_path}".lower())),
        "security": [] if route.public else [{"owner": []}, *programs],
        "parameters": [
            _parameter(name, "path", TEXT | {"pattern": f"^(?:{pattern})$"}, True)
            for name, pattern in route.parameters.items()
        ],
    }
    if not route.summary:
        return described | {"responses": {"default": {"description": "A plug-in's answer."}}}
    query = _schema(route.query or record(), models)
    for name, schema in query["properties"].items():
        described["parameters"] += [
            _parameter(name, "query", schema, name in query.get("required", ()))
        ]
    if content := _content(_schema(route.body, models) if route.body else None, route.takes):
        described["requestBody"] = {"required": not route.takes, "content": content}
    return described | {"summary": route.summary, "responses": _responses(route)}


def _parameter(name: str, place: str, schema: Json, required: bool) -> Json:
    if "anyOf" in schema:  # a URL spells None by leaving the parameter out
        schema = schema["anyOf"][0]
    return {"name": name, "in": place, "required": required, "schema": schema}


def _responses(route: Route) -> Json:
    success = {
        "description": HTTPStatus(route.status).phrase,
        "content": _content(route.answer, route.gives),
    }
    if route.has_own_refusals:
        return {str(route.status): success, "default": {"description": "As its protocol says."}}
    refusals = {**_USUAL_REFUSALS, **route.refusals}
    if not route.public:
        refusals[401] = "The token is missing, wrong or revoked."
    error = _content({"$ref": "#/components/schemas/Error"})
    return {str(route.status): success} | {
        str(status): {"description": cause, "content": error}
        for status, cause in sorted(refusals.items())
    }


def _content(as_json: Json | None, other_type: str = "") -> Json:
    content: Json = {"application/json": {"schema": as_json}} if as_json else {}
    return content | {other_type: {}} if other_type else content


def _schema(shape: type[Shape] | Json, models: Json) -> Json:
    """The models that a model refers to go into ``models``."""
    if isinstance(shape, dict):
        return shape
    schema = shape.model_json_schema(ref_template="#/components/schemas/{model}")
    models |= schema.pop("$defs", {})
    return schema | {"title": schema["title"].lstrip("_")}
