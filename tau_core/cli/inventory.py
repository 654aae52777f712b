"""Every installed component, and what the settings make of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tau_core.components import (
    COMMANDS,
    CONTEXT_SOURCES,
    CONTROL_API,
    DISTRIBUTION,
    HUB_SERVICES,
    PROVIDERS,
    SESSION_BACKENDS,
    Component,
    Group,
    own_version,
)
from tau_core.config import Config
from tau_core.tools.catalog import TOOLS, discover_tools, is_switched_off

GROUPS = (TOOLS, COMMANDS, PROVIDERS, SESSION_BACKENDS, CONTEXT_SOURCES, HUB_SERVICES)


@dataclass(frozen=True)
class Item:
    group: str
    name: str
    distribution: str
    version: str
    enabled: bool
    error: str | None = None
    shadowed_by: str | None = None  # the distribution that has precedence under this name
    tools: dict[str, int] = field(default_factory=dict)  # the tier of each tool in use


def take_inventory(config: Config) -> Iterator[Item]:
    """Import what is enabled, to see whether it loads, and nothing else."""
    tools_in_use = set(map(id, discover_tools(config)))  # two plug-ins may use one name
    for group in GROUPS:
        if group is HUB_SERVICES:
            yield Item(group.name, CONTROL_API, DISTRIBUTION, own_version(), enabled=True)
        switched_on = _switched_on(group, config)
        for component in group.declared():
            enabled = component in switched_on
            tiers = {}
            if enabled and group.loads(component.name) and group is TOOLS:
                offered = component.load()
                tiers = {t.name: int(t.tier) for t in offered if id(t) in tools_in_use}
                enabled = bool(tiers) or not offered
            winner = group.component(component.name)
            yield Item(
                group.name,
                component.name,
                component.distribution,
                component.version,
                enabled,
                component.error,
                winner.distribution if component.shadowed else None,
                tiers,
            )


def format_tiers(tools: dict[str, int]) -> str:
    return ", ".join(f"{name} (tier {tier})" for name, tier in tools.items())


def _switched_on(group: Group, config: Config) -> set[Component]:
    if group is CONTEXT_SOURCES:
        return set(group.enabled(config.components.context))
    if group is HUB_SERVICES:
        return set(group.enabled(config.components.hub.services))
    if group is TOOLS:
        return {c for c in group.enabled([]) if not is_switched_off(config, c.distribution)}
    return set(group.enabled([]))
