"""The ``api`` that an extension's ``register`` gets. It checks each registration as it is made."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hub.extensions.extension import (
    HOOKED,
    OBSERVED,
    Extension,
    Handler,
    NewCommand,
    NewTool,
    Wrap,
    check_keys,
)
from hub.extensions.sending import Postman
from hub.extensions.threads import Done
from hub.extensions.tools import tool_from
from tau_core.config import Config
from tau_core.config.source import suggest
from tau_core.errors import TauError
from tau_core.tools.decorator import checked_tier
from tau_core.tools.tool import Tool

COMMAND_NAME = r"[a-z][a-z0-9-]*"
MAX_COMMAND_CHARS = 64
# An owner must always be able to halt the agent, to answer it, and to take an extension out.
FIXED_COMMANDS = ("approve", "deny", "reload", "stop")


class ExtensionApi:
    def __init__(self, extension: Extension, postman: Postman, config: Config) -> None:
        self.config = config
        self._extension = extension
        self._postman = postman

    @property
    def name(self) -> str:
        return self._extension.name

    def register_tool(self, tool: Tool | Mapping[str, Any], override: bool = False) -> Any:
        """Add a ``@tau_tool`` function, or a dict that describes a tool."""
        if isinstance(tool, Mapping):
            made = tool_from(tool)
            signature = ("tool_call_id", "params", "signal", "on_update", "ctx")
            check_signature(tool["execute"], f"The execute of '{made.name}'", signature)
        elif isinstance(tool, Tool):
            made = tool
        else:
            raise TauError("A tool is a dict, or a function under @tau_tool(tier=0), 1 or 2.")
        self._registering.tools.append(NewTool(made, override))
        return tool

    def wrap_tool(self, name: str, wrapper: Handler, tier: int | None = None) -> None:
        """Run ``wrapper(proceed, params, ctx)`` in place of a tool; ``proceed()`` runs the tool."""
        if not isinstance(name, str):
            raise TauError("wrap_tool takes the name of the tool first.")
        check_signature(wrapper, f"The wrapper of '{name}'", ("proceed", "params", "ctx"))
        raised = None if tier is None else checked_tier(tier)
        self._registering.tools.append(Wrap(name, wrapper, raised))

    def register_command(
        self, name: Any, handler: Any = None, description: str = "", override: bool = False
    ) -> Any:
        """Answer ``/name ARGS`` with what ``handler(args, ctx)`` returns. A dict may say it all."""
        given: dict[str, Any] = {"description": description, "override": override}
        if isinstance(name, Mapping):
            given |= name
        elif isinstance(handler, Mapping):
            given |= {"name": name, **handler}
        elif handler is None:
            return lambda decorated: self.register_command(name, decorated, description, override)
        else:
            given |= {"name": name, "handler": handler}
        check_keys(given, "command", ("name", "handler"), ("description", "override"))
        self._add_command(**given)
        return handler

    def on(self, name: str, handler: Handler | None = None) -> Any:
        """Observe an event with ``handler(event)``, or hook it with ``handler(event, ctx)``."""
        events = OBSERVED | HOOKED
        if name not in events:
            raise TauError(f"There is no event {name!r}. {suggest(str(name), events)}")
        if handler is None:
            return lambda decorated: self.on(name, decorated)
        check_signature(handler, f"A handler of '{name}'", events[name])
        self._registering.handlers[name].append(handler)
        return handler

    def spawn(self, chore: Callable[[], Any]) -> None:
        """Run ``await chore()`` in the background until the extension is unloaded."""
        if not inspect.iscoroutinefunction(chore):
            raise TauError("spawn takes an async function itself: spawn(watch), not watch().")
        check_signature(chore, "What is spawned", ())
        self._registering.chores.append(chore)

    def send_user_message(self, text: str, deliver_as: str = "followUp") -> Done:
        """Give the model a message under this extension's name. Any thread may call this."""
        self._postman.send(text, deliver_as)
        return Done()

    def _add_command(self, name: str, handler: Handler, description: str, override: bool) -> None:
        if not (isinstance(name, str) and re.fullmatch(COMMAND_NAME, name)):
            raise TauError(f"A command's name must match {COMMAND_NAME}, unlike {name!r}.")
        if len(name) > MAX_COMMAND_CHARS:
            raise TauError(f"A command's name has at most {MAX_COMMAND_CHARS} characters.")
        if name in FIXED_COMMANDS:
            raise TauError(f"/{name} cannot be replaced.")
        check_signature(handler, f"The handler of /{name}", ("args", "ctx"))
        told = description or (inspect.isroutine(handler) and inspect.getdoc(handler)) or self.name
        summary = str(told).strip().partition("\n")[0]
        self._registering.commands.append(NewCommand(name, handler, summary, override))

    @property
    def _registering(self) -> Extension:
        if self._extension.is_live:
            raise TauError("Everything is registered while register(api) runs, not later.")
        return self._extension


def check_signature(function: object, what: str, parameters: Sequence[str]) -> None:
    wanted = f"{what} must be a function that takes ({', '.join(parameters)})"
    if not callable(function):
        raise TauError(f"{wanted}, not a {type(function).__name__}.")
    try:
        signature = inspect.signature(function)
    except ValueError:  # a built-in that does not tell
        return
    try:
        signature.bind(*parameters)
    except TypeError:
        raise TauError(f"{wanted}, not ({', '.join(signature.parameters)}).") from None
