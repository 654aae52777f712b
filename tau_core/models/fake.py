"""The provider that needs no model: it plays a script, or serves a few set phrases."""

import asyncio
import re
from collections.abc import Mapping

from tau_core.config.schema import RoleConfig
from tau_core.errors import ConfigError
from tau_core.language import _
from tau_core.messages import AssistantMessage, Block, Text, ToolCall
from tau_core.models.base import ModelRequest, OnDelta
from tau_core.models.phrases import understand
from tau_core.models.reply import new_call_id
from tau_core.models.summary import SUMMARY_PROMPT, SummaryFailed

SCRIPT_ENDED = "The fake model's script has ended."


class FakeModel:
    required_env = ()
    default_model = ""
    runs_locally = True

    def __init__(self, role: RoleConfig, env: Mapping[str, str]) -> None:
        script = role.options.get("script", [])
        if not isinstance(script, list):
            raise ConfigError("The fake model's `script` must be a list.")
        self._steps = iter([_read_step(step) for step in script])
        self._scripted = bool(script)

    async def complete(self, request: ModelRequest, on_delta: OnDelta) -> AssistantMessage:
        if (step := next(self._steps, None)) is None:
            if request.system.startswith(SUMMARY_PROMPT.partition("{")[0]):
                # Or a notice would replace the history.
                raise SummaryFailed(
                    _(
                        "A summary needs a model, and none is connected. Nothing was changed; /new "
                        "starts afresh."
                    )
                )
            step = (Text(SCRIPT_ENDED) if self._scripted else _answer(request),)
        reply = AssistantMessage(step)
        for word in re.findall(r"\S+\s*|\s+", reply.text):
            on_delta("text", word)
            await asyncio.sleep(0)
        return reply

    async def close(self) -> None:
        """There is nothing to release."""


def _answer(request: ModelRequest) -> Block:
    last = request.messages[-1] if request.messages else None
    if last and last.type == "tool_result":
        return Text(f"{last.text}\n\n" + _("(No model is connected: I only follow set phrases.)"))
    if last and last.type == "user" and isinstance(said := last.content[-1], Text):
        meant = understand(said.text)
        if meant and meant[0] in (tool.name for tool in request.tools):
            return ToolCall(new_call_id(), *meant)
    return Text(
        _(
            "No model is connected yet, so I only know set phrases: “what time is it?”, "
            "“remind me in 10 minutes to stretch”, “remind me on Friday at 9 to call "
            "Ada”, “remember that …” and “what did I tell you about …?”.\n\nTo connect "
            "one, put ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY in the `.env` "
            "file in tau's home, set `provider` under `[models.roles.brain]` in "
            "`tau.toml` to `anthropic`, `openai` or `gemini`, and run `tau hub reload`. "
            "For a model on this machine, use `ollama` or `llamacpp`, which need no key. "
            "`tau models` lists the rest; `tau doctor` checks the result."
        )
    )


def _read_step(step: object) -> tuple[Block, ...]:
    fields = step if isinstance(step, dict) else {"text": step}
    match {"text": "", "tool": "", "arguments": {}} | fields:
        case {"text": str(text), "tool": str(tool), "arguments": dict() | str() as given, **rest}:
            if not rest:
                said = (Text(text),) if text else ()
                return (*said, ToolCall(new_call_id(), tool, given)) if tool else said
    raise ConfigError(
        "A step of the fake model's `script` is text, or a table with `text`, `tool` and "
        f"`arguments`; {step!r} is neither."
    )
