"""Whose process is at the other end of a loopback connection, on Linux."""

import socket
import sys
from pathlib import Path

_ESTABLISHED = "01"


def user_at(peer: tuple[str, int], server: tuple[str, int]) -> int | None:
    """The id of the user whose socket at ``peer`` is connected to ``server``."""
    wanted = [_format(*peer), _format(*server), _ESTABLISHED]
    try:
        rows = Path("/proc/net/tcp").read_text().splitlines()
    except OSError:
        return None
    return next((int(cells[7]) for cells in map(str.split, rows) if cells[1:4] == wanted), None)


def _format(host: str, port: int) -> str:
    return f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{port:04X}"
