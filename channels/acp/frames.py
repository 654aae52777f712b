"""JSON-RPC lines on stdin and stdout.

The SDK's own transport reads a line of any length, ends on deeply nested JSON, and answers a batch
with silence.
"""

import asyncio
import json
import os
from types import NoneType
from typing import Any

from acp import RequestError

from hub.programs.json_values import MAX_FREE_VALUES, limit_values
from tau_core.concurrency import call_foreign
from tau_core.errors import TauError

MAX_FRAME_BYTES = 64 * 2**20


class Stdio:
    def __init__(self) -> None:
        # Copies, since a thread that waits in sys.stdin would abort the interpreter's exit.
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # a stray print must not pass for a frame
        self._writing = asyncio.Lock()

    async def receive(self) -> dict[str, Any] | None:
        while True:
            try:
                frame: dict[str, Any] | None = await call_foreign(self._read)
            except RequestError as error:
                await self.send({"jsonrpc": "2.0", "id": None, "error": error.to_error_obj()})
            else:
                return frame

    async def send(self, message: dict[str, Any]) -> None:
        async with self._writing:
            await call_foreign(self._write, message)

    async def close(self) -> None:
        """Both ends close with the process."""

    def _read(self) -> dict[str, Any] | None:
        while line := self._input.readline(MAX_FRAME_BYTES + 1):
            if len(line) > MAX_FRAME_BYTES and not line.endswith(b"\n"):
                while line and not line.endswith(b"\n"):
                    line = self._input.readline(2**20)
                raise _invalid(f"A frame can hold at most {MAX_FRAME_BYTES // 2**20} MiB.")
            if line.strip():
                return _parse(line)
        return None

    def _write(self, message: dict[str, Any]) -> None:
        self._output.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
        self._output.flush()


def _parse(line: bytes) -> dict[str, Any]:
    try:
        limit_values(line, MAX_FREE_VALUES, "frame")
        frame = json.loads(line)
    except TauError as error:
        raise _invalid(str(error)) from None
    except (ValueError, RecursionError):
        raise RequestError.parse_error() from None
    if not isinstance(frame, dict) or type(frame.get("id")) not in (str, int, NoneType):
        raise _invalid("A frame is one object, whose id is a string or a whole number.")
    is_response = "method" not in frame and "id" in frame and frame.keys() & {"result", "error"}
    if not (is_response or isinstance(frame.get("method"), str)):
        raise _invalid("A frame needs a method, or else an id and a result.")
    return frame


def _invalid(cause: str) -> RequestError:
    return RequestError.invalid_request({"details": cause})
