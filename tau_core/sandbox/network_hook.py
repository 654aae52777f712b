"""How another part reads and changes what a command exchanges with a host."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

Headers = list[tuple[str, str]]  # with names in lower case


@dataclass
class Request:
    method: str
    scheme: str
    host: str  # with its port, unless that is 80 or 443
    target: str  # the path and the query
    headers: Headers
    body: bytes


@dataclass
class Response:
    status: int
    headers: Headers
    body: bytes  # never compressed


Send = Callable[[Request], Awaitable[Response]]  # goes to the same host, whatever is changed
Intercept = Callable[[Request, Send], Awaitable[Response]]  # a ``TauError`` refuses the request
