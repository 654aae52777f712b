"""What a window has seen, so that it is told nothing twice and loses nothing in a gap."""

from collections.abc import Iterator

from hub.channel import Json
from hub.client.api import HubClient
from tau_core.language import _

_TOLD_ONCE = ("message", "reply", "approval", "approval_end", "problem")
_UNDER_WAY = ("turn_start", "model_start", "text", "thinking", "tool_start", "tool_progress")
_GONE: Json = {"turn": "", "replies": [], "state": "failed", "reason": "The hub has no record."}


class Seen:
    def __init__(self, conversation: str) -> None:
        self.open: dict[str, None] = {}  # ids of the conversation's open messages, in order
        self.told: set[tuple[str, str]] = set()  # each event's type and id
        self.made_up: set[str] = set()  # turns whose end was read from the records
        self._conversation = conversation
        self._approvals: dict[str, Json] = {}

    def note_open(self, message_id: str) -> None:
        self.open[message_id] = None

    def is_news(self, event: Json) -> bool:
        """Keep track of what is open, and tell whether ``event`` should be passed on."""
        kind = event["type"]
        if event["turn"] in self.made_up:
            return False
        if kind in _TOLD_ONCE:
            if (kind, event["id"]) in self.told:
                return False
            self.told.add((kind, event["id"]))
        if kind == "approval":
            self._approvals[event["id"]] = event
        elif kind == "approval_end":
            self._approvals.pop(event["id"], None)
        if event["conversation"] != self._conversation:
            return True
        if kind == "message":
            self.note_open(event["id"])
        elif kind in _UNDER_WAY or (kind == "approval" and event["tool"]):
            self.note_open(event["turn"])
        elif kind == "done":
            for message_id in (event["turn"], *event["messages"]):
                self.open.pop(message_id, None)
        return True

    def missed(self, client: HubClient) -> list[Json]:
        """The events of a gap, made up from the hub's records. Not all of them are news."""
        return [*self._missed_of_messages(client), *self._missed_of_approvals(client)]

    def event(self, kind: str, turn: str = "") -> Json:
        return {"type": kind, "conversation": self._conversation, "turn": turn}

    def _missed_of_messages(self, client: HubClient) -> Iterator[Json]:
        for message_id in self.open:
            message = client.find(f"/messages/{message_id}") or _GONE
            turn = message["turn"] or message_id
            if turn != message_id:
                yield self.event("joined", turn) | {"id": message_id}
            for reply in message["replies"]:
                yield self.event("reply", turn) | reply
            outcome = {"messages": [message_id], "reason": message["reason"]}
            if message["state"] != "open":
                yield self.event("done", turn) | outcome | {"state": message["state"]}
            elif message["reason"]:
                yield self.event("waiting", turn) | outcome

    def _missed_of_approvals(self, client: HubClient) -> Iterator[Json]:
        pending = {approval["id"]: approval for approval in client.get("/approvals")}
        for approval in self._approvals.values():
            if approval["id"] not in pending:
                ended = {"id": approval["id"], "state": "closed", "text": _("No longer pending.")}
                yield self.event("approval_end", approval["turn"]) | ended
        for approval in pending.values():
            yield approval | {"type": "approval"}
