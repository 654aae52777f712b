"""The streams and the consumer of a workspace. What exists already is used as it is."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.js import JetStreamContext
from nats.js.api import AckPolicy, ConsumerConfig, Header, RetentionPolicy, StatusCode
from nats.js.errors import APIError, NotFoundError, ServiceUnavailableError

from hub.services.nats.settings import Settings
from tau_core.errors import TauError

ACK_WAIT_S = 30
KEPT_S = 7 * 86_400  # answers and claims
REPEATS_DROPPED_S = 86_400
PULL_S = 10
ANSWER_WITHIN_S = 5
SUBJECT_IS_TAKEN = 10071


@dataclass(frozen=True)
class Consumer:
    """The SDK's ``fetch`` takes a message with a header named Status for the server's own."""

    client: Client
    subject: str
    inbox: Subscription

    async def next(self) -> Msg | None:
        """One message, if one comes soon. Asking for more would keep them from other hubs."""
        wanted = json.dumps({"batch": 1, "expires": PULL_S * 10**9}).encode()
        await self.client.publish(self.subject, wanted, self.inbox.subject)
        message = await self.inbox.next_msg(PULL_S + ANSWER_WITHIN_S)
        if message.reply:
            return message
        status = message.headers or {}
        if status.get("Status") != StatusCode.REQUEST_TIMEOUT:
            raise TauError(f"The consumer gives no messages: {' '.join(status.values())}.")
        return None


@dataclass(frozen=True)
class Claims:
    """The server decides which hub runs a message: the first whose claim it stores."""

    js: JetStreamContext
    stream: str
    settings: Settings

    async def win(self, key: str, mark: str) -> bool:
        """Whether the message belongs to ``mark``. Asking again gives the same answer."""
        subject = self.settings.claim_subject(hashlib.sha256(key.encode()).hexdigest()[:32])
        if_first = {Header.EXPECTED_LAST_SUBJECT_SEQUENCE.value: "0"}
        try:
            await self.js.publish(subject, mark.encode(), headers=if_first)
        except APIError as error:
            if error.err_code != SUBJECT_IS_TAKEN:
                raise
            return (await self.js.get_last_msg(self.stream, subject)).data == mark.encode()
        return True


async def subscribe(client: Client, settings: Settings) -> Consumer:
    js, name, inbound = client.jetstream(), settings.consumer, settings.inbound_subject
    await _stream_for(
        js,
        settings.answer_subject("*"),
        name=f"{name}-answers",
        max_age=KEPT_S,
        duplicate_window=REPEATS_DROPPED_S,
    )
    stream = await _stream_for(js, inbound, name=f"{name}-in", retention=RetentionPolicy.WORK_QUEUE)
    try:
        consumer = await js.consumer_info(stream, name)
    except NotFoundError:
        wanted = ConsumerConfig(
            durable_name=name,
            filter_subject=inbound,
            ack_policy=AckPolicy.EXPLICIT,
            ack_wait=ACK_WAIT_S,
        )
        consumer = await js.add_consumer(stream, wanted)
    found = consumer.config
    if found.deliver_subject or found.ack_policy != AckPolicy.EXPLICIT:
        raise TauError(f"Consumer {name} of {stream} must be a pull consumer with explicit acks.")
    if found.filter_subject != inbound:
        raise TauError(f"The filter of consumer {name} of {stream} is not the inbound_subject.")
    inbox = await client.subscribe(client.new_inbox())
    return Consumer(client, f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{name}", inbox)


async def open_claims(client: Client, settings: Settings) -> Claims:
    js, name = client.jetstream(), f"{settings.consumer}-claims"
    stream = await _stream_for(js, settings.claim_subject("*"), name=name, max_age=KEPT_S)
    return Claims(js, stream, settings)


async def _stream_for(js: JetStreamContext, subject: str, name: str, **config: Any) -> str:
    try:
        return await js.find_stream_name_by_subject(subject)
    except NotFoundError:
        await js.add_stream(name=name, subjects=[subject], **config)
        return name
    except ServiceUnavailableError:
        raise TauError("JetStream is not available: start nats-server with -js.") from None
