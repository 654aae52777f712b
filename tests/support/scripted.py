"""An in-process model for testing the agent as a library."""

import itertools

from tau_core import Config, build_agent
from tau_core.messages import AssistantMessage, Text, ToolCall, ToolResult
from tau_core.sessions.entries import new_id
from tau_core.sessions.memory import MemoryStore
from tau_core.sessions.tree import Session
from tau_core.turn import Input, Turn

_numbers = itertools.count()


def call(name, **arguments):
    return ToolCall(f"call_{next(_numbers)}", name, arguments)


class ScriptedModel:
    """A step is text, a block, a list of them, a whole message, an error, or a function of the
    request that gives one. After the last step comes ``otherwise``."""

    def __init__(self, *steps, otherwise="ok"):
        self.steps = list(steps)
        self.otherwise = otherwise
        self.requests = []

    async def complete(self, request, on_delta):
        assert_calls_pair_up(request.messages)
        self.requests.append(request)
        step = self.steps.pop(0) if self.steps else self.otherwise
        step = step(request) if callable(step) else step
        if isinstance(step, BaseException):
            raise step
        if not isinstance(step, AssistantMessage):
            blocks = step if isinstance(step, list) else [step]
            step = AssistantMessage(tuple(Text(b) if isinstance(b, str) else b for b in blocks))
        on_delta("text", step.text)
        return step

    @property
    def results(self):
        """The tool results in the latest request."""
        return [m for m in self.requests[-1].messages if isinstance(m, ToolResult)]

    @property
    def last_prompt(self):
        return "\n".join(message.text for message in self.requests[-1].messages)


def assert_calls_pair_up(messages):
    expected = []
    for message in messages:
        assert getattr(message, "call_id", None) == (expected.pop(0) if expected else None)
        expected += [tool_call.id for tool_call in getattr(message, "tool_calls", [])]
    assert not expected


def agent_for(home, model, settings="", **parts):
    (home / "tau.toml").write_text(settings)
    parts = {"store": MemoryStore(), "tools": [], "context_sources": []} | parts
    return build_agent(Config.load(home), model=model, **parts)


async def turn_for(agent, text=None, **fields):
    inputs = [Input(new_id(), (Text(text),))] if text else []
    return Turn(await Session.open(agent.store, "library"), inputs=inputs, **fields)
