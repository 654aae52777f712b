"""The soak's model: it does what a request's kind says, and fails now and then."""

import asyncio
from collections import Counter, deque

from benchmarks.crashes_world import Message, Network, answer_to, requests_in
from tests.support.model_server import Call, Cut, ModelServer, Refusal, Request, text_of

FAULT_CHANCE = 0.004  # of each
FAULTS = {
    "model 429": Refusal(429, "Rate limit reached.", {"Retry-After": "1"}),
    "model 500": Refusal(500),
    "model streams cut": Cut("This breaks o"),
}


def subtasks_of(message: Message) -> list[Message]:
    return [Message(f"{message.name}{number}", "jot") for number in (1, 2)]


def call_for(message: Message) -> Call | None:
    name = message.name
    match message.kind:
        case "look" | "jot" | "launch":
            return Call(message.kind, {"label": name})
        case "ignored":
            return Call("launch", {"label": name})
        case "bash":
            return Call(
                "bash",
                {"host": True, "command": f"echo {name} >> ../effects; echo did {name} | cat"},
            )
        case "write":
            return Call("write", {"path": f"notes/{name[-2:]}.txt", "content": message.text})
        case "share":
            return Call("share", {"path": "mcp.json"})
        case "remind":
            return Call("schedule", {"text": f"reminder {name}", "in_seconds": 1})
        case "delegate":
            return Call("delegate", {"tasks": [{"task": s.text} for s in subtasks_of(message)]})
        case "mcp":
            return Call("mcp__toy__echo", {"text": name})
        case "die":
            return Call("mcp__toy__die")
    return None


class Model:
    def __init__(self, server: ModelServer, network: Network) -> None:
        self.results: dict[Message, str] = {}  # what it was told of each request's tool call
        self.stuck: set[str] = set()  # requests that it will never answer
        self.counts: Counter[str] = Counter()
        self.delay_s = 0.0
        self._network = network
        server.respond, server.requests, server.chunk_chars = self._respond, deque(maxlen=1), 2000

    async def _respond(self, request: Request) -> str | Call | Refusal | Cut:
        self.counts["model calls"] += 1
        await asyncio.sleep(self.delay_s)
        for name, fault in FAULTS.items():
            if self._network.strikes(FAULT_CHANCE):
                self.counts[name] += 1
                return fault
        if request.system.startswith("You summarise"):
            self.counts["summaries"] += 1
            return "Much was asked, and all of it answered."
        message, result = _latest(request)
        if message.kind == "stop":
            self.stuck.add(message.name)
            await asyncio.Event().wait()
        if result is not None:
            self.results[message] = result
        elif call := call_for(message):
            return call
        return answer_to([message])


def _latest(request: Request) -> tuple[Message, str | None]:
    """The newest request, and the result of its tool call if there has been one."""
    result = None
    for entry in reversed(request.messages):
        if entry["role"] == "tool":
            result = text_of(entry)
        elif entry["role"] == "user" and (asked := requests_in(text_of(entry))):
            return asked[-1], result
    raise LookupError("The hub called the model with nothing to answer.")
