"""Sockets on a sandbox's own loopback, held by the hub. Nothing of tau's runs inside."""

import asyncio
import atexit
import contextlib
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

from tau_core.errors import TauError

ANSWER_WITHIN_S = 10
IP_FREEBIND = 15


class _Helper:
    """One for the process, started on first use and again if it has died."""

    def __init__(self) -> None:
        self._requests: socket.socket | None = None
        self._lock = threading.Lock()
        atexit.register(self._close)

    def make_socket(self, namespace: int, family: int) -> socket.socket:
        """This blocks."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, self._lock:
                request = [bytes([family])], [namespace, theirs.fileno()]
                try:
                    socket.send_fds(self._requests or self._start(), *request)
                except ConnectionError:
                    socket.send_fds(self._start(), *request)
            ours.settimeout(ANSWER_WITHIN_S)
            cause, descriptors, *_ = socket.recv_fds(ours, 200, 1)
        if not descriptors:
            raise OSError(cause.decode() or "no socket was made")
        made = socket.socket(fileno=descriptors[0])
        made.set_inheritable(False)
        made.setblocking(False)
        return made

    def _start(self) -> socket.socket:
        self._close()
        self._requests, theirs = socket.socketpair()
        with theirs:
            subprocess.run(
                [sys.executable, "-I", "-S", Path(__file__).with_name("network_helper.py")],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={name: os.environ[name] for name in os.environ.keys() & {"LD_LIBRARY_PATH"}},
                start_new_session=True,
                check=False,
            )
        return self._requests

    def _close(self) -> None:
        if self._requests:
            self._requests.close()


_helper = _Helper()


class Namespace:
    """The network of the process ``pid``, for as long as this is open."""

    def __init__(self, pid: int) -> None:
        self._file = Path(f"/proc/{pid}/ns/net").open("rb", buffering=0)  # noqa: SIM115
        if os.path.samestat(os.fstat(self._file.fileno()), Path("/proc/self/ns/net").stat()):
            self.close()
            raise TauError("The sandbox has no network of its own.")

    def close(self) -> None:
        self._file.close()

    async def listen(self, port: int) -> socket.socket:
        listener = await self._socket(socket.AF_INET)
        listener.setsockopt(socket.IPPROTO_IP, IP_FREEBIND, 1)  # its loopback may not be up yet
        listener.bind(("127.0.0.1", port))
        listener.listen()
        return listener

    async def connect(self, address: str, port: int) -> socket.socket | None:
        """``None`` if nothing in the sandbox listens there."""
        with contextlib.suppress(OSError), contextlib.ExitStack() as unused:
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            made = unused.enter_context(await self._socket(family))
            await asyncio.get_running_loop().sock_connect(made, (address, port))
            unused.pop_all()
            return made
        return None

    async def _socket(self, family: int) -> socket.socket:
        return await asyncio.to_thread(lambda: _helper.make_socket(self._file.fileno(), family))
