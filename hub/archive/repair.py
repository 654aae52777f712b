"""Make every path of a tree one that a provider accepts, so that any branch can be continued."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from hub.archive.draft import Draft
from hub.archive.lines import MAX_ENTRIES
from tau_core.errors import TauError
from tau_core.messages import AssistantMessage, ToolCall, ToolResult, UserMessage
from tau_core.sessions.entries import (
    HIDDEN,
    Body,
    Branch,
    Compaction,
    Entry,
    Note,
    Revision,
    new_id,
)

MAX_CALLS = 1000  # in one reply
NO_RESULT = "The imported session holds no result for this call. It may or may not have run."
NO_START = "The beginning of this conversation is missing."


class _Place(NamedTuple):
    """How a path stands after one of its entries."""

    open_calls: tuple[ToolCall, ...] = ()
    has_begun: bool = False


def repaired(draft: Draft) -> Iterator[Entry]:
    """The leaf stays last. An entry that needs no repair is given as the same object."""
    children = defaultdict(list)
    for entry in draft.entries.values():
        children[entry.parent].append(entry.id)
    places: dict[str | None, _Place] = {None: _Place()}
    added = 0
    for entry in draft.entries.values():
        before, body, place = _fit(draft, entry, places[entry.parent])
        places[entry.id] = place
        if isinstance(body, AssistantMessage) and len(place.open_calls) > 1:
            _sort_results(draft, entry, place.open_calls, children)
        after = [] if entry.id in children else _stand_ins(draft, entry, place.open_calls)
        if (added := added + len(before) + len(after)) > MAX_ENTRIES:
            raise TauError(f"It would take more than {MAX_ENTRIES:,} entries to repair the file.")
        if before or after or body is not entry.body:
            turn = draft.entries[entry.parent].turn if entry.parent else entry.turn
            yield from _chain(entry, turn, before, body, after)
        else:
            yield entry


def _fit(draft: Draft, entry: Entry, place: _Place) -> tuple[list[Body], Body, _Place]:
    """What has to come before the entry, what it becomes, and the place after it."""
    body, line, calls = entry.body, draft.lines[entry.id], place.open_calls
    if isinstance(body, HIDDEN):
        return [], body, place
    if isinstance(body, ToolResult):
        for number, call in enumerate(calls):
            if call.id == body.call_id:
                body = body if body.name == call.name else replace(body, name=call.name)
                skipped = _stand_ins(draft, entry, calls[:number])
                return skipped, body, _Place(calls[number + 1 :], True)
        draft.findings.repaired(line, "Results without a call, kept as notes")
        body = Note(f"A result of {body.name}, whose call is missing:\n{body.text}", body.trace)
    before = _stand_ins(draft, entry, calls)
    if isinstance(body, Compaction):
        kept = _first_kept(draft, entry, body.first_kept)
        body = body if kept == body.first_kept else replace(body, first_kept=kept)
        return before, body, _Place((), True)
    if not isinstance(body, AssistantMessage):
        return before, body, _Place((), place.has_begun or _is_message(body))
    if len(body.tool_calls) > MAX_CALLS:
        raise TauError(f"Line {line} holds more than {MAX_CALLS:,} tool calls.")
    if not place.has_begun:
        draft.findings.repaired(line, "Replies to nothing, given a note to follow")
        before.append(Note(NO_START))
    return before, body, _Place(tuple(body.tool_calls), True)


def _sort_results(
    draft: Draft, entry: Entry, calls: Sequence[ToolCall], children: dict[str | None, list[str]]
) -> None:
    """Put the results that follow ``entry`` in the order of its calls, up to where it branches."""
    order = {call.id: number for number, call in enumerate(calls)}
    results: dict[str, ToolResult] = {}
    while len(below := children.get(entry.id, [])) == 1:
        entry = draft.entries[below[0]]
        if isinstance(entry.body, ToolResult):
            results[entry.id] = entry.body
        elif not isinstance(entry.body, HIDDEN):
            break
    if len(order) == len(calls):  # some servers give every call the same id
        # A second result for a call goes to the end, like one without a call.
        in_order = sorted(results.values(), key=lambda body: order.pop(body.call_id, len(calls)))
        for name, body in zip(results, in_order, strict=True):
            if body is not results[name]:
                draft.findings.repaired(draft.lines[name], "Results out of order, sorted")
                draft.change(name, body)


def _stand_ins(draft: Draft, entry: Entry, calls: Sequence[ToolCall]) -> list[Body]:
    for _ in calls:
        draft.findings.repaired(draft.lines[entry.id], "Unanswered tool calls, given a result")
    return [ToolResult.error(call, NO_RESULT) for call in calls]


def _first_kept(draft: Draft, compaction: Entry, wanted: str | None) -> str | None:
    """The first message from ``wanted`` on, but no result: its call would be gone."""
    if wanted is None or wanted not in draft.lines:
        return None
    way = draft.way_up(compaction.parent)
    kept = list(takewhile(lambda entry: draft.lines[entry.id] >= draft.lines[wanted], way))
    if not any(entry.id == wanted for entry in kept):
        return None
    return next((entry.id for entry in reversed(kept) if _is_message(entry.body)), None)


def _is_message(body: Body) -> bool:
    if isinstance(body, Branch):
        return bool(body.summary)
    return isinstance(body, UserMessage | AssistantMessage | Note | Revision)


def _chain(
    entry: Entry, earlier_turn: str, before: list[Body], body: Body, after: list[Body]
) -> Iterator[Entry]:
    links = [(new_id(), earlier_turn, each) for each in before]
    links += [(entry.id, entry.turn, body), *((new_id(), entry.turn, each) for each in after)]
    parent = entry.parent
    for name, turn, each in links:
        yield Entry(name, parent, entry.at, turn, each)
        parent = name
