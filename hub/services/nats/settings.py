"""``[component.nats]``."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from tau_core.config.schema import Name, Table


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    if "@" in url:
        raise ValueError("credentials go in .env: NATS_TOKEN, or NATS_USER and NATS_PASSWORD")
    if parts.scheme not in ("nats", "tls") or not parts.hostname or parts.port == 0:
        raise ValueError("expected a URL that starts with nats:// or tls://")
    return f"{parts.scheme}://{parts.netloc}"


def _check_subject(subject: str) -> str:
    if not re.fullmatch(r"[^\s.*>]+(\.[^\s.*>]+)*", subject):
        raise ValueError("expected a subject such as home.speak, without spaces or wildcards")
    return subject


def _check_filter(subject: str) -> str:
    if not re.fullmatch(r"[^\s.*>]+(\.([^\s.*>]+|\*))*(\.>)?", subject):
        raise ValueError("expected a subject such as tau.home.in or tau.home.in.>")
    return subject


# One step of a subject. It also fits in the name of a stream or a tool.
Token = Annotated[str, StringConstraints(pattern="^[A-Za-z0-9_-]{1,64}$")]


class Verb(Table):
    subject: Annotated[str, AfterValidator(_check_subject)]
    description: str = ""
    mode: Literal["publish", "request"] = "publish"
    tier: Annotated[int, Field(ge=0, le=2)] = 2
    timeout_s: Annotated[float, Field(gt=0, le=3600)] = 10


class Settings(Table):
    url: Annotated[str, AfterValidator(_check_url)] = ""
    workspace: Token = ""
    inbound_subject: Annotated[str, AfterValidator(_check_filter)] = ""
    max_open_turns: Annotated[int, Field(ge=1, le=100)] = 4
    tools: list[Name] = Field(default_factory=list)
    verbs: dict[Token, Verb] = Field(default_factory=dict)

    @property
    def missing(self) -> list[str]:
        return [key for key in ("url", "workspace", "inbound_subject") if not getattr(self, key)]

    @property
    def consumer(self) -> str:
        return f"tau-{self.workspace}"

    def answer_subject(self, reply_to: str) -> str:
        return f"tau.{self.workspace}.answers.{reply_to}"

    def claim_subject(self, message: str) -> str:
        return f"tau.{self.workspace}.claims.{message}"

    @model_validator(mode="after")
    def _check_no_loop(self) -> Self:
        for what, own in ("answers", self.answer_subject("*")), ("claims", self.claim_subject("*")):
            if not self.missing and _overlap(self.inbound_subject, own):
                raise ValueError(f"inbound_subject would take in tau's own {what}, on {own}")
        return self


def _overlap(first: str, second: str) -> bool:
    """Whether some subject fits both filters."""
    for one, other in zip(first.split("."), second.split("."), strict=False):
        if ">" in (one, other):
            return True
        if one != other and "*" not in (one, other):
            return False
    return first.count(".") == second.count(".")
