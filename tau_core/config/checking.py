"""Check settings as thoroughly as can be done without starting a hub on them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from tau_core.components import (
    CONTEXT_SOURCES,
    HUB_SERVICES,
    PROVIDERS,
    SESSION_BACKENDS,
    TOOL_GROUP,
    Component,
    ComponentError,
    Group,
    names_in,
)
from tau_core.config import Config
from tau_core.config.source import suggest
from tau_core.errors import ConfigError, TauError
from tau_core.home import Home


def _accept_table(value: Any) -> Any:
    if not issubclass(value, BaseModel):
        raise TypeError(f"expected a Table, got {value.__name__}")
    return value


# For a [component.NAME] that no factory reads, such as a tool's.
TABLES = Group("tau.settings", "settings table", _accept_table)


def load_checked(home: Home, draft: str | None = None) -> Config:
    """Like ``Config.load``, but the components check their own tables too."""
    config = Config.load(home, draft=draft)
    SESSION_BACKENDS.component(config.sessions.backend).load()
    for name in filter(TABLES.loads, config.component_tables):
        config.parse_component(name, TABLES[name])
    if config.component_tables:
        for component in (
            *HUB_SERVICES.enabled(config.components.hub.services),
            *CONTEXT_SOURCES.enabled(config.components.context),
        ):
            _raise_its_config_error(component, config)
    return config


def unclaimed_tables(config: Config) -> Iterator[str]:
    """Warnings of each ``[component.NAME]`` that no component is named after."""
    known = {*TABLES, *HUB_SERVICES, *CONTEXT_SOURCES, *PROVIDERS, *SESSION_BACKENDS}
    known.update(names_in(TOOL_GROUP))
    for name in config.component_tables:
        if name not in known:
            yield f"[component.{name}] names no component. {suggest(name, known)}"


def _raise_its_config_error(component: Component, config: Config) -> None:
    """A component that is broken or not set up is no fault of the file."""
    with suppress(ComponentError):
        try:
            component.build(object, config)
        except TauError as error:
            if isinstance(error, ConfigError):
                raise
