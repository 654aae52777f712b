"""The HTTP client that the SDK gets: it talks to one server, and reads only so much."""

from collections.abc import AsyncIterator, Mapping

import httpx

from tau_core.sdk_network import httpx_options
from tau_core.tools.tool import ToolError

MAX_RESPONSE_BYTES = 16 * 2**20


def client_for(url: str, token: str, env: Mapping[str, str]) -> httpx.AsyncClient:
    """This blocks while it loads the certificates."""
    headers = {"Accept-Encoding": "identity"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    transport = _Confined(url, env)
    return httpx.AsyncClient(transport=transport, headers=headers, timeout=None)


class _Confined(httpx.AsyncHTTPTransport):
    def __init__(self, url: str, env: Mapping[str, str]) -> None:
        super().__init__(**httpx_options(httpx, url, env))
        self._origin = _origin(httpx.URL(url))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if (origin := _origin(request.url)) != self._origin:  # a card must not redirect the token
            raise ToolError(f"Its card points to {origin[:200]}, but tau.toml to {self._origin}.")
        response = await super().handle_async_request(request)
        if refusal := _refusal(response):
            await response.aclose()
            raise ToolError(refusal)
        assert isinstance(response.stream, httpx.AsyncByteStream)
        response.stream = _Capped(response.stream)
        return response


class _Capped(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_RESPONSE_BYTES:
                raise ToolError(f"Its answer is larger than {MAX_RESPONSE_BYTES // 2**20} MiB.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _refusal(response: httpx.Response) -> str:
    if response.status_code in (401, 403):
        return f"It refused the token (HTTP {response.status_code}). See token_env in tau.toml."
    if not response.is_success:
        return f"It answered with HTTP {response.status_code}."
    if response.headers.get("Content-Encoding", "identity") != "identity":
        return "It compressed its answer, though it was asked not to."  # which would evade the cap
    return ""


def _origin(url: httpx.URL) -> str:
    host = "127.0.0.1" if url.host == "localhost" else url.host
    return str(httpx.URL(scheme=url.scheme, host=host, port=url.port))
