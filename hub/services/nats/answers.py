"""Answers leave through the outbox, one for each message."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from nats.errors import MaxPayloadError
from nats.js.errors import APIError

from hub.channel import Address, Attachment, Json, Outgoing, Reply, RetryLater, Undeliverable
from hub.handle import HubHandle
from hub.services.nats import NAME
from hub.services.nats.connection import FAULTS, Connection, Offline, explain
from hub.services.nats.settings import Settings
from hub.services.nats.wire import Ticket

AWAIT_SERVER_S = 60
HEADER_BYTES = 1024  # the server counts them, and hangs up on a message that is too long
TOO_LONG_FOR_STREAM = 10054


@dataclass(eq=False)
class Answers:
    _hub: HubHandle
    _settings: Settings
    _connection: Connection
    name = NAME
    owner_address = None
    speaks = False

    async def post(self, ticket: Ticket, state: str, text: str) -> None:
        head = json.dumps({"key": ticket.key, "id": ticket.id, "state": state})
        address = Address(NAME, ticket.reply_to, head)
        await self._hub.post(f"{NAME}:{ticket.key}", address, Reply(text, turn=ticket.key))

    async def split(self, message: Outgoing) -> Sequence[Json]:
        assert isinstance(message, Reply)
        # One without a turn is the outbox's notice that the answer could not be delivered.
        return [{"text": message.text} | ({} if message.turn else {"state": "failed"})]

    async def send(self, address: Address, part: Json) -> str:
        answer = json.loads(address.thread) | part
        subject = self._settings.answer_subject(address.chat)
        payload = json.dumps(answer, ensure_ascii=False).encode()
        try:
            client = await self._connection.client(AWAIT_SERVER_S)
            if len(payload) + HEADER_BYTES > client.max_payload:
                raise MaxPayloadError
            headers = {"Nats-Msg-Id": answer["key"]}
            return str((await client.jetstream().publish(subject, payload, headers=headers)).seq)
        except (Offline, *FAULTS) as error:
            by_stream = isinstance(error, APIError) and error.err_code == TOO_LONG_FOR_STREAM
            if by_stream or isinstance(error, MaxPayloadError):
                size = f"{len(payload):,} bytes"
                raise Undeliverable(f"the NATS server takes no message of {size}.") from None
            raise RetryLater(explain(error)) from None

    async def fetch(self, attachment: Attachment) -> bytes:
        raise Undeliverable("a NATS message has no attachments")
