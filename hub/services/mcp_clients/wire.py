"""What a server may send, and the messages in a line of a program's output."""

import re
from collections.abc import Iterator

from mcp import types
from pydantic_core import from_json

from tau_core.errors import TauError

MAX_MESSAGE_BYTES = 16 * 2**20

# JavaScript writes a lone surrogate when it cuts a text inside an emoji. Group 1 is all else.
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


class TooLong(TauError):
    def __init__(self) -> None:
        super().__init__(f"It sent a message of more than {MAX_MESSAGE_BYTES // 2**20} MiB.")


def messages_in(line: bytes) -> Iterator[types.JSONRPCMessage]:
    """A flawed answer is mended or made an error, or its call would wait out the time limit."""
    text = line.decode("utf-8-sig", errors="replace")
    try:
        parsed = from_json(_ESCAPE.sub(lambda found: found[1] or "\ufffd", text))
    except ValueError:
        return  # many servers print a banner or logs here
    for item in parsed if isinstance(parsed, list) else [parsed]:  # 2025-03-26 has batches
        try:
            yield types.jsonrpc_message_adapter.validate_python(item, by_name=False)
        except ValueError:
            is_answer = isinstance(item, dict) and "jsonrpc" in item and "method" not in item
            if is_answer and type(item.get("id")) in (int, str):
                error = types.ErrorData(code=types.PARSE_ERROR, message="Its answer is malformed.")
                yield types.JSONRPCError(jsonrpc="2.0", id=item["id"], error=error)
