"""The system calls that namespaces leave open: sockets in visible folders, and the key ring."""

import errno
import os
import socket
import struct

from tau_core.errors import TauError

# The kernel's name for the processor, socket, socketpair, and add_key, request_key and keyctl.
_MACHINES = {
    "x86_64": (0xC000003E, 41, 53, (248, 249, 250)),
    "aarch64": (0xC00000B7, 198, 199, (217, 218, 219)),
    "armv7l": (0x40000028, 281, 288, (309, 310, 311)),
}
_IO_URING_SETUP = 425  # a ring makes sockets without the calls above
_X32_CALLS = 0x40000000
_NETLINK = 16
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06


def _step(code: int, value: int, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_so, skip_if_not, value)


_ALLOW = _step(_RETURN, 0x7FFF0000)
_REFUSE = _step(_RETURN, 0x00050000 | errno.EPERM)


def _when(value: int, *steps: bytes) -> list[bytes]:
    return [_step(_IF_EQUAL, value, 0, len(steps)), *steps]


def _allow_only(*values: int) -> list[bytes]:
    return [*(step for value in values for step in _when(value, _ALLOW)), _REFUSE]


def compile_filter() -> bytes:
    """A classic BPF program, as ``bwrap --seccomp`` reads it."""
    if (machine := os.uname().machine) not in _MACHINES:
        raise TauError(f"tau has no sandbox for {machine} processors")
    architecture, make_socket, make_pair, key_calls = _MACHINES[machine]
    families = _allow_only(socket.AF_INET, socket.AF_INET6, _NETLINK)
    # One of a pair of datagram sockets could still send to any path.
    kinds = _allow_only(socket.SOCK_STREAM, socket.SOCK_SEQPACKET)
    steps = [
        *(_step(_LOAD, _ARCHITECTURE), _step(_IF_EQUAL, architecture, 1), _REFUSE),
        *(_step(_LOAD, _NUMBER), _step(_IF_AT_LEAST, _X32_CALLS, 0, 1), _REFUSE),
        *(step for call in (*key_calls, _IO_URING_SETUP) for step in _when(call, _REFUSE)),
        *_when(make_socket, _step(_LOAD, _FIRST_ARGUMENT), *families),
        *_when(make_pair, _step(_LOAD, _SECOND_ARGUMENT), _step(_AND, 0xF), *kinds),
        _ALLOW,
    ]
    return b"".join(steps)
