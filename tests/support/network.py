"""A company's network: a proxy that wants a password, and servers under a private certificate."""

import asyncio
import base64
import contextlib
import ssl
import subprocess

from aiohttp import web

HOST = "inside.test"
PASSWORD = "p@ss"  # short, and with a sign that a URL escapes


def make_certificate(folder, host=HOST):
    """``cert.pem`` and ``key.pem`` in the folder, and a server's context that shows them."""
    (folder / "req.cnf").write_text(
        "[req]\nprompt=no\ndistinguished_name=dn\nx509_extensions=ext\n"
        f"[dn]\nCN={host}\n[ext]\nsubjectAltName=DNS:{host},IP:127.0.0.1\n"
    )
    command = "openssl req -x509 -newkey rsa:2048 -nodes -config req.cnf -keyout key.pem -out"
    subprocess.run([*command.split(), "cert.pem"], cwd=folder, check=True, capture_output=True)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return serving


class Office:
    """The home's ``.env`` names both. Every tunnel leads to ``port`` on this machine."""

    url = f"https://{HOST}"

    def __init__(self, home):
        self.home = home
        self.tunnels, self.paths = [], []
        self.answer = lambda _: web.Response(text="Hello")
        self._stack, self._tasks = contextlib.AsyncExitStack(), []

    async def __aenter__(self):
        runner = web.ServerRunner(web.Server(self._serve), shutdown_timeout=0.05)
        await runner.setup()
        self._stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=make_certificate(self.home)).start()
        self.port = runner.addresses[0][1]
        proxy = await asyncio.start_server(self._tunnel, "127.0.0.1", 0)
        self._stack.callback(proxy.close)
        self.proxy = f"http://me:p%40ss@127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        (self.home / ".env").write_text(f"HTTPS_PROXY={self.proxy}\nSSL_CERT_FILE=cert.pem\n")
        return self

    async def __aexit__(self, *_):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._stack.aclose()

    async def _serve(self, request):
        self.paths.append(request.path)
        await request.read()
        return self.answer(request)

    async def _tunnel(self, reader, writer):
        self._tasks.append(asyncio.current_task())
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
            head = await reader.readuntil(b"\r\n\r\n")
            if base64.b64encode(f"me:{PASSWORD}".encode()) not in head:
                writer.write(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
                return
            self.tunnels.append(head.split()[1].decode())
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


async def _copy(reader, writer):
    with contextlib.closing(writer):
        while data := await reader.read(2**16):
            writer.write(data)
