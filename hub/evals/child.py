"""The process of a scratch hub.

Its settings come on stdin, since they may hold secrets; the owner's home and daily cap are its
arguments. Once its services have started, it writes one line of JSON to stdout: the names of its
tools, and what is amiss.
"""

import asyncio
import contextlib
import copy
import json
import os
import signal
import sys
from pathlib import Path
from typing import TextIO

from hub.core import Hub
from hub.evals.shared_ledger import SharedLedger
from hub.evals.signals import STOP_SIGNALS
from hub.supervision.lock import HomeLock
from hub.supervision.logs import log_file
from tau_core.agent.hooks import Hooks
from tau_core.config import Config
from tau_core.config.schema import Budget
from tau_core.errors import TauError
from tau_core.events import ToolStart
from tau_core.home import Home
from tau_core.logs import configure_logging
from tau_core.messages import ToolCall
from tau_core.secrets import scrub
from tau_core.tools.tool import ToolContext

SERVICES_WITHIN_S = 10  # a temporary hub ends if nobody listens to it for much longer


class SubtaskCalls(Hooks):
    """Windows get only a subtask's progress, but a check on a tool must see every call."""

    async def before_tool_call(self, call: ToolCall, context: ToolContext) -> None:
        if context.turn.parent:
            context.turn.root.emit(ToolStart(call.id, call.name, copy.deepcopy(call.arguments)))


async def serve(config: Config, report: TextIO) -> None:
    hub = Hub(config, HomeLock(config.home, temporary=True))
    home, budget = Home(Path(sys.argv[1])), Budget(daily_usd=float(sys.argv[2]))
    owner = config.moved_to(home).model_copy(update={"budget": budget})
    hub.budget.ledger = SharedLedger(hub.journal, owner, config.budget.daily_usd)
    hub.agent.gate.hooks.insert(0, SubtaskCalls())
    configure_logging(config.hub.log_level, file=log_file(config.home), console=False)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, hub.end)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    announcing = asyncio.create_task(_announce(hub, report))
    await hub.run()
    announcing.cancel()


async def _announce(hub: Hub, report: TextIO) -> None:
    """A slow service is waited for, or the score would depend on the machine's load."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(SERVICES_WITHIN_S):
            await hub.conversations.ready.wait()
            await hub.services.wait()
    problems = [
        f"{slot.name}: {slot.reason or slot.state}"
        for slot in hub.services.slots
        if slot.state not in ("running", "not_configured")
    ]
    tools = [tool.name for tool in hub.agent.catalog]
    with report:
        print(json.dumps({"tools": tools, "problems": problems}), file=report)


def main() -> None:
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a plug-in prints is no part of the report
    try:
        asyncio.run(serve(Config.load(draft=sys.stdin.buffer.read().decode()), report))
    except TauError as error:
        sys.exit(scrub(str(error)))


if __name__ == "__main__":
    main()
