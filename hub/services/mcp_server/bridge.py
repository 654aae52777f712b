"""MCP on stdio: each line becomes a request to the hub's ``/mcp``. It needs no SDK."""

import base64
import codecs
import contextlib
import http.client
import json
import re
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from hub.channel import Json
from hub.client.api import HubClient
from hub.services.mcp_server import MAX_REQUEST_BYTES, ROUTE, SCOPES_HEADER
from tau_core.errors import TauError
from tau_core.home import Home

PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603
MAX_OPEN_REQUESTS = 100
MAX_NAME_CHARS = 1500  # however it is encoded, it then fits a header
SILENT_HUB_S = 60  # it pings a waiting request far more often
FINISH_WITHIN_S = 10  # after the input has ended

_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_ID = rb'"id" *: *(0|[1-9]\d{0,18}|"[\w.:-]{0,100}") *'
_ID_FIRST = rb'\{(?: *"\w+" *: *"[\w./]*" *,){0,2} *' + _ID + b","
_ID_LAST = b", *" + _ID + rb"\}\s*$"
_ID_WITHIN_BYTES = 200


class Bridge:
    def __init__(self, home: Home, token: str, scopes: Iterable[str], output: BinaryIO) -> None:
        self._home = home
        self._usual_headers = {
            "Authorization": f"Bearer {token}",
            SCOPES_HEADER: ",".join(scopes),
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
        }
        self._output = output
        self._writing = threading.Lock()
        self._version = ""  # agreed by ``initialize``; newer revisions name one in each request
        self._open: dict[int | str, _Exchange] = {}

    def serve(self, source: BinaryIO) -> None:
        while line := source.readline(MAX_REQUEST_BYTES + 1):
            if len(line) > MAX_REQUEST_BYTES:
                limit = f"A message can hold at most {MAX_REQUEST_BYTES // 2**20} MiB."
                self._refuse(_skip_message(line, source), INVALID_REQUEST, limit)
            elif (line := line.removeprefix(codecs.BOM_UTF8)).strip():
                self._take(line)
        deadline = time.monotonic() + FINISH_WITHIN_S
        for exchange in list(self._open.values()):
            exchange.thread.join(max(0, deadline - time.monotonic()))

    def _take(self, line: bytes) -> None:
        try:
            message = json.loads(line.decode())
        except (ValueError, RecursionError):
            return self._refuse(None, PARSE_ERROR, "Parse error: a line must be one JSON value.")
        match message:
            case {"id": bool()}:
                self._refuse(None, INVALID_REQUEST, "An id is a string or an integer.")
            case {"id": int() | str() as name} if not message.keys() & {"result", "error"}:
                if name in self._open or len(self._open) >= MAX_OPEN_REQUESTS:
                    problem = "That id is in use, or too many requests are open."
                    return self._refuse(name, INVALID_REQUEST, problem)
                thread = threading.Thread(target=self._relay, args=[message, line], daemon=True)
                self._open[name] = _Exchange(thread)
                thread.start()
            case {
                "method": "notifications/cancelled",
                "params": {"requestId": int() | str() as name},
            }:
                if exchange := self._open.get(name):
                    exchange.cancel()
            case {"method": str()} if "id" not in message:
                pass  # the hub keeps no session that another notification could change
            case {"result": _} | {"error": _}:
                pass  # nor does it send requests
            case _:
                self._refuse(None, INVALID_REQUEST, "Expected one JSON-RPC request.")
        return None

    def _relay(self, request: Json, line: bytes) -> None:
        name = request["id"]
        exchange = self._open[name]
        try:
            port = HubClient(self._home).record.port
            answer = self._follow(exchange, exchange.post(port, line, self._headers(request)))
        except TauError as error:
            answer = _error(INTERNAL_ERROR, str(error))
        except (OSError, ValueError, RecursionError, http.client.HTTPException):
            answer = _error(INTERNAL_ERROR, "The hub stopped, or the token was revoked. Try again.")
        if request.get("method") == "initialize" and "result" in answer:
            self._version = answer["result"]["protocolVersion"]
        with self._writing:  # so that the end of the input waits for the answer
            del self._open[name]
            if not exchange.is_cancelled:
                self._write(answer | {"id": name})

    def _follow(self, exchange: "_Exchange", messages: Iterator[Json]) -> Json:
        """Pass on the notifications, and return the answer."""
        for message in messages:
            if "jsonrpc" not in message:  # the control API's own refusal
                raise TauError(f"The hub refuses {ROUTE}: {message.get('error')}")
            if "method" not in message:
                return message
            with self._writing:
                if not exchange.is_cancelled:
                    self._write(message)
        raise ConnectionError

    def _headers(self, request: Json) -> dict[str, str]:
        headers: Json = {"Mcp-Protocol-Version": self._version} if self._version else {}
        match request:
            case {"method": "initialize"}:
                headers = {}
            case {"method": str(method), "params": {"_meta": {**meta}} as params} if (
                _VERSION_KEY in meta
            ):
                headers = {"Mcp-Protocol-Version": meta[_VERSION_KEY], "Mcp-Method": method}
                if method in _NAMED_BY:
                    headers["Mcp-Name"] = params.get(_NAMED_BY[method])
        return {name: _header_value(value) for name, value in headers.items()} | self._usual_headers

    def _refuse(self, name: int | str | None, code: int, problem: str) -> None:
        with self._writing:
            self._write(_error(code, problem) | {"id": name})

    def _write(self, message: Json) -> None:
        with contextlib.suppress(OSError):  # the client has gone, and its input will end
            self._output.write(json.dumps(message).encode() + b"\n")
            self._output.flush()

    def close(self) -> None:
        """Let no thread be writing when the process ends."""
        self._writing.acquire(timeout=FINISH_WITHIN_S)


class _Exchange:
    """One request to the hub, which takes a closed connection for its cancellation."""

    def __init__(self, thread: threading.Thread) -> None:
        self.thread = thread
        self.is_cancelled = False
        self._link: socket.socket | None = None

    def post(self, port: int, body: bytes, headers: dict[str, str]) -> Iterator[Json]:
        connection = http.client.HTTPConnection("127.0.0.1", port, SILENT_HUB_S)
        with contextlib.closing(connection):
            connection.connect()
            self._link = connection.sock
            if self.is_cancelled:
                return
            connection.request("POST", ROUTE, body, headers)
            with connection.getresponse() as response:
                match response.headers.get_content_type():
                    case "application/json":
                        yield json.load(response)
                    case "text/event-stream":
                        events = (line for line in response if line.startswith(b"data: "))
                        yield from (json.loads(line.removeprefix(b"data: ")) for line in events)
                    case _:
                        raise TauError(f"The hub refuses the request: {response.reason}.")

    def cancel(self) -> None:
        self.is_cancelled = True
        if self._link:
            with contextlib.suppress(OSError):
                self._link.shutdown(socket.SHUT_RDWR)


def _skip_message(start: bytes, source: BinaryIO) -> int | str | None:
    """Read to the end of the line. Its id, which clients write first or last, ends their wait."""
    end = start
    while not end.endswith(b"\n") and (more := source.readline(MAX_REQUEST_BYTES)):
        end = end[-_ID_WITHIN_BYTES:] + more
    found = re.match(_ID_FIRST, start) or re.search(_ID_LAST, end[-_ID_WITHIN_BYTES:])
    name: int | str | None = json.loads(found[1]) if found else None
    return name


def _error(code: int, problem: str) -> Json:
    return {"jsonrpc": "2.0", "error": {"code": code, "message": problem}}


def _header_value(value: Any) -> str:
    """As the protocol spells what a header cannot hold."""
    if len(text := str(value)) > MAX_NAME_CHARS:
        raise TauError(f"A method, name or URI can hold at most {MAX_NAME_CHARS:,} characters.")
    if re.fullmatch(r"[!-~]*", text) and not text.startswith("=?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
