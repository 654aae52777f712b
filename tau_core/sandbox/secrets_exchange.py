"""Put secrets into a request in place of their stand-ins, and take them out of its response.

A secret goes only where a host looks for credentials. A host may store anything else, such as a
body, a path or a title in the query, and show it later, in any form and to anyone.
"""

import asyncio
import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from tau_core.errors import TauError
from tau_core.sandbox.network_hook import Request, Response, Send
from tau_core.sandbox.secrets_redaction import redact
from tau_core.skill_access import Secret
from tau_core.skills.review import is_private_host

_PREFIX = "tau-stand-in-"
_STAND_IN = re.compile(rf"{_PREFIX}[A-Z0-9_]+")
_CREDENTIAL_HEADER = re.compile(
    r"(?!.*(?:meta|idempotency|cache|partition|routing))"  # those are stored
    r"(?:.*[-_])?(?:authorization|auth|(?:api|access|auth)?(?:key|token|secret)|password)"
)
_CREDENTIAL_PARAMETER = re.compile(
    r"(?:(?:api|access|auth|app|client|private|subscription)[-_]?)?(?:key|token|secret)"
    r"|app_?id|auth",
    re.IGNORECASE,
)
_CREDENTIAL = re.compile(rf'((?:[\w-]{{1,20}} )?(?:\w{{1,20}}=)?"?)({_STAND_IN.pattern})("?)')
_RANGE_HEADER = re.compile(r"(?:.*-)?range")


def stand_in(name: str) -> str:
    return _PREFIX + name


@dataclass(frozen=True)
class Exchange:
    secrets: Sequence[Secret]
    notes: list[str]  # for the model

    async def __call__(self, request: Request, send: Send) -> Response:
        values = {stand_in(s.name): s.value for s in self.secrets if s.host == request.host}
        # In parts, a value could not be recognised.
        headers = [(n, v) for n, v in request.headers if not _RANGE_HEADER.fullmatch(n.lower())]
        request = replace(request, headers=headers)
        filled = _fill(request, values)
        if filled != request and request.scheme != "https" and not is_private_host(request.host):
            raise TauError("A secret goes there only over https.")
        self._note_unfilled(filled)
        response = await send(filled)
        if response.status == 206:
            raise TauError("It answered in part, which cannot be checked for secrets.")
        hidden = {secret.value: stand_in(secret.name) for secret in self.secrets}
        for (__, given), (__, sent) in zip(request.headers, filled.headers, strict=True):
            if sent != given and _is_basic(sent):
                hidden[sent.split()[1]] = given.split()[1]
        return await asyncio.to_thread(_redacted, response, hidden)

    def _note_unfilled(self, request: Request) -> None:
        head = " ".join([request.target, *(value for __, value in request.headers)])
        note = (
            f"[A secret's stand-in went to {request.host} as it was. tau fills one in only for its "
            "own hosts, as the whole of a credential: in a header such as Authorization or "
            "X-API-Key, or else in a query parameter such as api_key]"
        )
        if (_PREFIX in head or _PREFIX.encode() in request.body) and note not in self.notes:
            self.notes.append(note)


def _fill(request: Request, values: Mapping[str, str]) -> Request:
    """A header that logs in leaves the query as data, where `key` may name a stored record."""
    if any(_CREDENTIAL_HEADER.fullmatch(name.lower()) for name, __ in request.headers):
        headers = [(name, _fill_header(name, value, values)) for name, value in request.headers]
        return replace(request, headers=headers)
    path, mark, query = request.target.partition("?")
    pairs = (_fill_parameter(pair, values) for pair in query.split("&"))
    return replace(request, target=path + mark + "&".join(pairs))


def _fill_header(name: str, text: str, values: Mapping[str, str]) -> str:
    if not _CREDENTIAL_HEADER.fullmatch(name.lower()):
        return text
    if (found := _CREDENTIAL.fullmatch(text)) and found[2] in values:
        return found[1] + values[found[2]] + found[3]
    try:
        login = base64.b64decode(text[6:], validate=True).decode() if _is_basic(text) else ""
    except ValueError:
        return text
    filled = ":".join(values.get(part, part) for part in login.split(":", 1))
    return text if filled == login else f"Basic {base64.b64encode(filled.encode()).decode()}"


def _is_basic(text: str) -> bool:
    return text.lower().startswith("basic ")


def _fill_parameter(pair: str, values: Mapping[str, str]) -> str:
    name, __, value = pair.partition("=")
    if value in values and _CREDENTIAL_PARAMETER.fullmatch(name):
        return f"{name}={quote(values[value], safe='')}"
    return pair


def _redacted(response: Response, hidden: Mapping[str, str]) -> Response:
    def clean(text: str) -> str:
        data = redact(text.encode(errors="surrogateescape"), hidden)
        return data.decode(errors="surrogateescape")

    headers = [(clean(name), clean(value)) for name, value in response.headers]
    return replace(response, headers=headers, body=redact(response.body, hidden))
