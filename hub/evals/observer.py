"""Give a scratch hub its prompt, answer for the owner, and note what the agent does."""

import contextlib
from collections.abc import Collection

from hub.client.api import ApiError, HubClient
from hub.evals.outcome import Call, Cause, Outcome, RunFailed
from hub.spending.budget import CapReached
from tau_core.agent.loop import StepLimitReached
from tau_core.messages import Json

CAP_REACHED = (
    "The spending cap leaves too little for another model call. "
    "Raise the run's with --max-usd, or today's with /budget."
)

_NO_NOTICE: Json = {"id": "", "text": ""}
# The id of the hub's notice of a failure begins with the name of the error.
_FAILURES: dict[str, tuple[Cause, str]] = {
    CapReached.__name__: ("cap", CAP_REACHED),
    StepLimitReached.__name__: ("step_limit", "It reached max_steps under [agent] in tau.toml."),
}
_CUT_OFF: dict[str, tuple[Cause, str]] = {
    "cap": ("cap", CAP_REACHED),
    "length": ("length", "The answer was cut off at the model's length limit."),
}


class EvalObserver:
    def __init__(
        self, client: HubClient, outcome: Outcome, allowed: Collection[str], cap_usd: float
    ) -> None:
        self._client = client
        self._outcome = outcome
        self._allowed = allowed
        self._left_usd = cap_usd
        self._open: set[str] = set()  # the messages that the hub has yet to finish
        self._stop_reason = ""
        self._notice = _NO_NOTICE  # the latest

    def ask(self, role: str, prompt: str) -> None:
        """Return once the hub is idle again, since an extension may add turns of its own."""
        with contextlib.closing(self._client.events()) as stream:
            events = iter(stream)
            for text in (f"/model {role}", prompt):
                self._notice = _NO_NOTICE
                self._open.add(self._client.post("/messages", {"text": text})["id"])
                while self._open:
                    self._attend(next(events))
        if self._stop_reason in _CUT_OFF:
            raise RunFailed(*_CUT_OFF[self._stop_reason])
        if not self._stop_reason:  # a command, which called no model
            self._outcome.reply = self._notice["text"]

    def _attend(self, event: Json) -> None:
        match event["type"]:
            case "message":
                self._open.add(event["id"])
            case "tool_start":
                self._outcome.calls.append(Call(event["tool"], event["arguments"]))
            case "approval":
                self._answer(event)
            case "model_start" if self._left_usd < 0:
                raise RunFailed("cap", CAP_REACHED)  # the hub's own count starts anew at midnight
            case "model_end":
                self._left_usd -= event["usd"]
                self._stop_reason = event["stop_reason"]
            case "reply" if event.get("markdown"):
                self._outcome.reply = event["text"]
            case "reply" if not event.get("quiet"):
                self._notice = event
            case "waiting":
                raise RunFailed("model", event["reason"])
            case "done" if event["state"] != "answered":
                raise self._failure(event["reason"] or f"The turn was {event['state']}.")
            case "done":
                self._open.difference_update(event["messages"])

    def _answer(self, approval: Json) -> None:
        tool = approval["tool"]  # none for an extension's own question, which gets a no
        is_allowed = tool in self._allowed
        if tool and not is_allowed and tool not in self._outcome.refused:
            self._outcome.refused.append(tool)
        with contextlib.suppress(ApiError):  # it was withdrawn meanwhile
            self._client.post(f"/approvals/{approval['id']}", {"approve": is_allowed})

    def _failure(self, reason: str) -> RunFailed:
        error = self._notice["id"].partition(":")[0]
        return RunFailed(*_FAILURES.get(error, ("model", reason.partition("\n")[0])))
