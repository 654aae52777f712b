"""Call one handler of a hook, within a time limit, and check what it returns."""

import copy
from dataclasses import dataclass
from typing import Any

from hub.extensions.extension import Fields, Handler
from hub.extensions.host import Host
from hub.extensions.threads import time_limit
from hub.journal.inbox import Accepted
from tau_core.codec import well_formed
from tau_core.config.source import suggest
from tau_core.errors import TauError
from tau_core.messages import Json
from tau_core.secrets import scrub
from tau_core.sessions.tree import Session

SPARE_S = 60  # a hook's time, beyond the time that the owner has for a question
SESSION_HOOKS_WITHIN_S = 10

# What each hook may return. The others' results are ignored.
_RESULTS: dict[str, dict[str, Any]] = {
    "input": {"text": str, "handled": bool, "reply": str},
    "before_agent_start": {"system_prompt": str, "message": str},
    "tool_call": {"block": bool, "reason": str, "input": dict},
    "tool_result": {"content": str | list, "is_error": bool},
    "session_before_switch": {"cancel": bool, "reason": str},
}


@dataclass(frozen=True)
class Hook:
    host: Host
    name: str
    handler: Handler

    async def call(self, event: Json, item: Accepted, session: Session) -> Json:
        within_s = self.host.parts.config.hub.approval_timeout_s + SPARE_S
        if self.name in ("session_start", "session_shutdown"):
            within_s = SESSION_HOOKS_WITHIN_S
        shown = Fields(copy.deepcopy(event), type=self.name)
        async with time_limit(within_s, f"It took more than {within_s:g} s."):
            result = self._checked(await self.host.call(self.handler, shown, item, session))
        if self.name == "tool_call" and shown["input"] != event["input"]:  # edited in place
            return self._checked({"input": shown["input"]}) | result
        return result

    async def try_call(self, event: Json, item: Accepted, session: Session) -> Json:
        """One that fails changes nothing."""
        try:
            return await self.call(event, item, session)
        except Exception as error:
            self.report(item, error)
            return {}

    def report(self, item: Accepted, error: Exception) -> str:
        line = self.host.extension.report(self.name, error)
        if item.seq:
            self.host.parts.trail.note(item.id, line)
        return line

    def _checked(self, result: object) -> Json:
        if result is None or not (kinds := _RESULTS.get(self.name)):
            return {}
        if not isinstance(result, dict):
            raise TauError(f"It must return None or a dict, not a {type(result).__name__}.")
        given = {key: value for key, value in result.items() if value is not None}
        for key, value in given.items():
            if key not in kinds:
                raise TauError(f"It returned the unknown key {key!r}. {suggest(str(key), kinds)}")
            if not isinstance(value, kinds[key]):
                raise TauError(f"It returned a {type(value).__name__} for {key!r}.")
        return {k: scrub(well_formed(v)) if isinstance(v, str) else v for k, v in given.items()}
