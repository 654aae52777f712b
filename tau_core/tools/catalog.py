"""The tools that an agent can be asked to run."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence

from tau_core.components import TOOL_GROUP, ComponentError, Group, normalize_distribution
from tau_core.config import Config
from tau_core.errors import NotFoundError
from tau_core.logs import get_logger
from tau_core.registry import EntityRef, Registry
from tau_core.tools.tool import Tool, as_tools
from tau_core.turn import Caller

TOOLS = Group(TOOL_GROUP, "tool", as_tools)

log = get_logger(__name__)


class ToolCatalog:
    """A name in ``disabled`` is never added, whoever offers it."""

    def __init__(self, tools: Iterable[Tool] = (), disabled: Sequence[str] = ()) -> None:
        self._registry = Registry()
        self._disabled = disabled
        for tool in tools:
            self.register(tool)

    def register(self, tool: Tool, *, override: bool = False) -> None:
        if not isinstance(tool, Tool):
            raise TypeError(f"{tool!r} has no tier. Decorate it with @tau_tool(tier=...).")
        if tool.name not in self._disabled:
            self._registry.register(EntityRef("tool", tool.name), tool, override=override)

    def cover(self, tool: Tool) -> Callable[[], None]:
        """Put ``tool`` over any of its name, for those it is offered to. Return what undoes it."""
        if tool.name in self._disabled:
            return lambda: None
        return self._registry.cover("tool", tool.name, tool)

    def offered_to(self, caller: Caller) -> Iterator[Tool]:
        """By name, so that the order in which services start cannot change the prompt."""
        for name in sorted(self._registry.names("tool")):
            if tool := self.find(name, caller):
                yield tool

    def find(self, name: str, caller: Caller) -> Tool | None:
        layers: list[Tool] = self._registry.layers("tool", name)
        return next((t for t in layers if t.offered_to is None or t.offered_to(caller)), None)

    def remove(self, name: str) -> None:
        with contextlib.suppress(NotFoundError):
            self._registry.remove(EntityRef("tool", name))

    def get(self, name: str) -> Tool:
        tool: Tool = self._registry.get(EntityRef("tool", name))
        return tool

    def __contains__(self, name: str) -> bool:
        return bool(self._registry.layers("tool", name))

    def __len__(self) -> int:
        return len(self._registry.names("tool"))

    def __iter__(self) -> Iterator[Tool]:
        return map(self.get, sorted(self._registry.names("tool")))


def is_switched_off(config: Config, distribution: str) -> bool:
    return any(
        normalize_distribution(switch) == f"dist:{distribution}"
        for switch in config.components.tools.disabled
    )


def discover_tools(config: Config | None = None) -> list[Tool]:
    """The installed tools that are enabled. A broken entry point is logged and skipped."""
    config = config or Config.load()
    found: dict[str, Tool] = {}
    for component in TOOLS.declared():
        if component.shadowed or is_switched_off(config, component.distribution):
            continue
        try:
            tools = component.load()
        except ComponentError:
            continue
        for tool in tools:
            if found.setdefault(tool.name, tool) is not tool:
                log.warning(
                    f"Tool '{tool.name}' from {component.distribution} is ignored: "
                    "an earlier one has that name."
                )
    return [tool for tool in found.values() if tool.name not in config.components.tools.disabled]
