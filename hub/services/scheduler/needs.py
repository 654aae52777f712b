"""What a task may be granted, as the owner and the model write it: ``host:example.com``."""

from collections.abc import Iterable, Iterator, Sequence, Sized

from yarl import URL

from tau_core.codec import well_formed
from tau_core.errors import TauError
from tau_core.grants import Subject
from tau_core.hosts import is_private, plain_host
from tau_core.language import _
from tau_core.secrets import scrub
from tau_core.text import clip

MAX_AT_ONCE = 20
MAX_GRANT_CHARS = 2000
NONE = "none"
PRIVATE_DATA = Subject("private_data")


def read_grants(written: Sequence[str]) -> tuple[Subject, ...]:
    if list(written) == [NONE]:
        return ()
    check_count(written, MAX_AT_ONCE)
    return ordered(subject for text in written for subject in _read(text))


def check_count(grants: Sized, limit: int) -> None:
    if len(grants) > limit:
        raise TauError(_("A task can have at most {limit} grants.", limit=limit))


def ordered(grants: Iterable[Subject]) -> tuple[Subject, ...]:
    return tuple(sorted(set(grants), key=spell))


def spell(grant: Subject) -> str:
    return f"{grant.kind}:{grant.name}" if grant.name else grant.kind


def explain(grant: Subject) -> str:
    return {
        "command": _("run this on your machine, outside the sandbox: {name}", name=grant.name),
        "host": _("reach {name}", name=grant.name),
        "private_address": _("reach {name} on a private network", name=grant.name),
        "tool": _("use the tool {name}", name=grant.name),
        "private_data": _("use your files, memory, history and skills"),
    }.get(grant.kind, spell(grant))


def _read(text: str) -> Iterator[Subject]:
    if len(text) > MAX_GRANT_CHARS or scrub(well_formed(text)) != text:
        problem = _("A grant has at most {limit:,} characters, and no key.", limit=MAX_GRANT_CHARS)
        raise TauError(problem)
    kind, __, name = (part.strip() for part in text.partition(":"))
    if kind == PRIVATE_DATA.kind and not name:
        yield PRIVATE_DATA
    elif kind == "command" and name:
        yield Subject("command", name)
    elif kind == "tool" and name:
        yield Subject("tool", name)
    elif kind in ("host", "private_address"):
        host, name = _host_in(name)
        if not is_private(host):
            yield Subject("host", name)
        if is_private(host) or kind == "private_address":
            yield Subject("private_address", name)
    else:
        raise TauError(
            _(
                "'{text}' is no grant. Write host:NAME, command:COMMAND, private_address:NAME, "
                "tool:NAME or private_data.",
                text=clip(text, 64),
            )
        )


def _host_in(text: str) -> tuple[str, str]:
    """The host alone, and as a grant names it."""
    try:
        url = URL(text if "://" in text else f"https://{text}")
        host = plain_host(url.raw_host or "")
    except (ValueError, OSError):
        problem = _("'{text}' is no host. Name one, such as example.com.", text=clip(text, 64))
        raise TauError(problem) from None
    name = f"[{host}]" if ":" in host else host
    return host, name if url.port in (80, 443) else f"{name}:{url.port}"
