"""The server decides which hub runs a message: the first whose claim it stores."""

import hashlib
from dataclasses import dataclass

from nats.js import JetStreamContext
from nats.js.api import Header
from nats.js.errors import APIError

from hub.services.nats.settings import Settings

SUBJECT_IS_TAKEN = 10071


@dataclass(frozen=True)
class Claims:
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
