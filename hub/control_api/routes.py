"""A route table that can change while the server runs, which aiohttp's own cannot."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler

from hub.programs import SCOPES

_SEGMENT = "[^/]+"
_PARAMETER = re.compile(r"\{(\w+)(?::([^{}]+))?\}")


@dataclass(frozen=True)
class Route:
    method: str
    path: str  # with a bare ``{name}`` for each parameter
    parameters: dict[str, str]  # what each must match
    pattern: re.Pattern[str]
    handler: Handler
    public: bool
    scopes: Collection[str]  # any of these admits a program


class RouteTable:
    def __init__(self) -> None:
        self._routes: dict[tuple[str, str], Route] = {}

    def __iter__(self) -> Iterator[Route]:
        return iter(self._routes.values())

    def add(
        self,
        method: str,
        path: str,
        handler: Handler,
        public: bool = False,
        scopes: Collection[str] = (),
    ) -> Callable[[], object]:
        """Return the function that removes the route."""
        if not path.startswith("/"):
            raise ValueError(f"A route's path starts with '/', unlike '{path}'.")
        if unknown := set(scopes) - SCOPES.keys():
            raise ValueError(f"There is no scope '{min(unknown)}'.")
        key = (method.upper(), _PARAMETER.sub("{}", path))
        if key in self._routes:
            raise ValueError(f"The route {method.upper()} {path} exists already.")
        parameters = {name: pattern or _SEGMENT for name, pattern in _PARAMETER.findall(path)}
        bare, pattern = _PARAMETER.sub(r"{\1}", path), _compile(path)
        self._routes[key] = Route(key[0], bare, parameters, pattern, handler, public, scopes)
        return lambda: self._routes.pop(key)

    def resolve(self, method: str, path: str) -> tuple[Route, dict[str, str]]:
        """The first route that fits, and the values of its parameters."""
        allowed = []
        for route in self._routes.values():
            if found := route.pattern.fullmatch(path):
                if route.method in (method, "*"):
                    return route, found.groupdict()
                allowed.append(route.method)
        if allowed:
            raise web.HTTPMethodNotAllowed(method, allowed, text=f"Use {' or '.join(allowed)}.")
        raise web.HTTPNotFound(text="There is no such route.")


def _compile(path: str) -> re.Pattern[str]:
    pattern, done = "", 0
    for parameter in _PARAMETER.finditer(path):
        pattern += re.escape(path[done : parameter.start()])
        pattern += f"(?P<{parameter[1]}>{parameter[2] or _SEGMENT})"
        done = parameter.end()
    try:
        return re.compile(pattern + re.escape(path[done:]))
    except re.error as error:
        raise ValueError(f"The route {path} is no valid pattern: {error.msg}.") from None
