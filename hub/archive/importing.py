"""Turn a file into the records of a new session. Nothing here writes."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import IO

from hub.archive import jsonl, pi
from hub.archive.draft import Draft, is_possible_time
from hub.archive.lines import Findings, Line, read_lines
from hub.archive.repair import repaired
from hub.channel import MAIN
from tau_core.errors import DamagedRecordError, TauError
from tau_core.messages import AssistantMessage, ToolResult, UserMessage
from tau_core.sessions.entries import (
    ENTRY_CODEC,
    OUTSIDE_SECTION,
    Branch,
    Compaction,
    Entry,
    Foreign,
    Note,
    Prefix,
    Revision,
    Shortcut,
)
from tau_core.trace import Trace


@dataclass(frozen=True)
class Import:
    source: str  # the kind of file, in words
    session: str  # always the same for one source, so that a second import is noticed
    exported_from: str  # the session's name, if the file is tau's
    records: list[str]
    messages: int
    findings: Findings


def read_import(file: IO[bytes], trusted: bool = False) -> Import:
    """Unless it is ``trusted``, all that the file says counts as outside content."""
    findings = Findings()
    lines = read_lines(file, findings)
    header = next(lines, None)
    if header is None or findings.damage:
        raise _no_session(findings.damage[0] if findings.damage else "It is empty.")
    kind, version = header.record.get("type"), header.record.get("version", 1)
    if kind not in (jsonl.FORMAT, "session"):
        raise _no_session("Its first line is not the header of one.")
    maker, known = ("tau", (jsonl.VERSION,)) if kind == jsonl.FORMAT else ("Pi", pi.VERSIONS)
    if version not in known:
        raise TauError(f"This tau cannot read version {version!r:.20} of {maker}'s sessions.")
    as_written: dict[str, tuple[Entry, str]] = {}
    if kind == jsonl.FORMAT:
        draft = _read_tau(header, lines, findings, as_written if trusted else None)
        origin = str(header.record.get("session", ""))
        identity = [origin, next(iter(draft.entries), "")]
    else:
        draft = pi.read_pi(header, lines, findings)
        origin, identity = "", [header.record.get("id") or str(header.record)]
    bodies = (entry.body for entry in draft.entries.values())
    if not (messages := sum(isinstance(b, UserMessage | AssistantMessage) for b in bodies)):
        raise TauError(" ".join(["The file holds no messages.", *findings.damage[:1]]))

    def encode(entry: Entry) -> str:
        read, text = as_written.get(entry.id, (None, ""))
        return text if read is entry else ENTRY_CODEC.encode(entry if trusted else _outside(entry))

    session = f"{MAIN}@{hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]}"
    records = list(map(encode, repaired(draft)))
    return Import(f"{maker}, version {version}", session, origin, records, messages, findings)


def _no_session(cause: str) -> TauError:
    return TauError(f"This is neither a session of Pi nor a JSONL export of tau. {cause}")


def _read_tau(
    header: Line,
    lines: Iterable[Line],
    findings: Findings,
    as_written: dict[str, tuple[Entry, str]] | None,
) -> Draft:
    draft = Draft(findings)
    for line in lines:
        try:
            entry = ENTRY_CODEC.decode(line.text or json.dumps(line.record), "")
        except DamagedRecordError:
            findings.damaged(line.number, "is not an entry that this tau knows")
            continue
        if not (entry.id and is_possible_time(entry.at)):
            findings.damaged(line.number, "has no id, or an impossible time")
            continue
        if draft.refuses(line.number, entry.id):
            continue
        draft.add(line.number, entry)
        if as_written is not None and line.text and "\r" not in line.text:
            as_written[entry.id] = entry, line.text
    promised = header.record.get("entries")
    if not findings.damage and isinstance(promised, int) and promised > len(draft.entries):
        cause = f"promises {promised:,} entries, but the file ends after {len(draft.entries):,}"
        findings.damaged(header.number, cause)
    return draft


def _outside(entry: Entry) -> Entry:
    """The file gets no say in the system prompt, nor in which addresses the owner has typed."""
    match body := entry.body:
        case Prefix():
            return replace(entry, body=Foreign(asdict(body)))
        case Shortcut():
            return replace(entry, body=Foreign({"type": body.type}))
        case Revision(sections, text):
            return replace(entry, body=Revision(sections | {OUTSIDE_SECTION: "imported"}, text))
        case UserMessage() | ToolResult() | Note() | Compaction() | Branch():
            trace = replace(body.trace or Trace(), outside=True, urls=set(), links=[])
            return replace(entry, body=replace(body, trace=trace))
    return entry
