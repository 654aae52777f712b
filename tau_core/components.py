"""Find installed components by their entry points, and load each when it is first used."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any, TypeVar

from tau_core.errors import ConfigError, NotFoundError, TauError, describe
from tau_core.logs import get_logger
from tau_core.registry import EntityRef, Registry
from tau_core.secrets import scrub

DISTRIBUTION = "tau-agent-hub"
TOOL_GROUP = "tau.tools"
CONTROL_API = "control-api"  # the one service that has no entry point and no switch

T = TypeVar("T")

log = get_logger(__name__)


class ComponentError(ConfigError):
    """A component could not be loaded."""


class UnknownComponentError(ComponentError, NotFoundError):
    """Nothing declares a component of this name."""


@dataclass(eq=False)
class Component:
    """One declared part. ``source`` imports it; nothing is imported before ``load``."""

    group: "Group"
    name: str
    distribution: str
    version: str
    source: Callable[[], object]
    error: str | None = None
    loaded: Any = None  # what ``load`` gave, once it has

    @property
    def built_in(self) -> bool:
        return self.distribution == DISTRIBUTION

    @property
    def shadowed(self) -> bool:
        """Whether another component has precedence under this name."""
        return self.group.component(self.name) is not self

    def load(self) -> Any:
        if self.error:
            raise ComponentError(self.error)
        if self.loaded is None:
            try:
                self.loaded = self.group.accept(self.source())
            except (Exception, SystemExit) as error:
                raise self.give_up(error) from None
        return self.loaded

    def give_up(self, cause: BaseException) -> ComponentError:
        """Mark it as broken, and give the error that each later ``load`` raises too."""
        self.error = self._failure(cause)
        return ComponentError(self.error)

    def build(self, kind: type[T] | Any, *arguments: object) -> T:
        """Call the factory and check what it gives. The group's own errors pass through."""
        factory = self.load()
        try:
            built: T = factory(*arguments)
            if not isinstance(built, kind):
                raise TypeError(_mismatch(kind, built))
        except self.group.own_errors:
            raise
        except (Exception, SystemExit) as error:
            raise ComponentError(self._failure(error)) from None
        return built

    def _failure(self, error: BaseException) -> str:
        source = f"{self.group.noun.capitalize()} '{self.name}' from {self.distribution}"
        line = " ".join(scrub(f"{source} failed to load: {describe(error)}").split())
        log.error(line)
        return line


class Group(Mapping[str, Any]):
    """The components of one entry-point group, as a mapping from name to loaded value."""

    def __init__(
        self,
        name: str,
        noun: str,
        accept: Callable[[Any], Any],
        own_errors: type[TauError] = ConfigError,
    ) -> None:
        self.name = name
        self.noun = noun
        self.accept = accept  # raises if an entry point gives the wrong kind of object
        self.own_errors = own_errors  # with these a factory declines; it is not broken
        self._declared: list[Component] | None = None

    def __getitem__(self, name: str) -> Any:
        return self.component(name).load()

    def __iter__(self) -> Iterator[str]:
        self.declared()
        return (ref.id for ref in REGISTRY.refs(self.name))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._find(name) is not None

    def component(self, name: str) -> Component:
        """The component that has precedence under ``name``."""
        if found := self._find(name):
            return found
        known = ", ".join(sorted(self)) or "none"
        raise UnknownComponentError(f"Unknown {self.noun} '{name}'. Known: {known}.")

    def loads(self, name: str) -> bool:
        """Whether ``name`` is declared and can be imported."""
        try:
            self[name]
        except ComponentError:
            return False
        return True

    def enabled(self, names: list[str]) -> list[Component]:
        """The components that a switch in ``[components]`` enables; an empty one means all."""
        wanted = set(map(self._find, names))
        return [found for found in map(self.component, self) if not names or found in wanted]

    def declared(self) -> list[Component]:
        """Every entry point of the group, shadowed ones too; built-ins come first."""
        if self._declared is None:
            self._declared = sorted(
                (Component(self, *found) for found in _entry_points().get(self.name, [])),
                key=lambda c: (not c.built_in, c.name, c.distribution),
            )
            winners: dict[str, Component] = {}
            for component in self._declared:
                winner = winners.setdefault(component.name, component)
                if winner is component:
                    REGISTRY.register(EntityRef(self.name, winner.name), winner, override=True)
                else:
                    log.warning(
                        f"{self.noun.capitalize()} '{winner.name}' from {component.distribution} "
                        f"is ignored: {winner.distribution} has one of that name."
                    )
        return self._declared

    def register(self, name: str, value: object) -> None:
        """Add a component from code. It beats built-ins and entry points."""
        self.declared()
        component = Component(self, name, "code", "", lambda: value)
        REGISTRY.register(EntityRef(self.name, name), component, override=True)

    def _find(self, name: str) -> Component | None:
        self.declared()
        for spelling in (name, name.lower()):  # people write "OpenAI"
            with suppress(NotFoundError):
                found: Component = REGISTRY.get(EntityRef(self.name, spelling))
                return found
        return None


def own_version() -> str:
    return COMMANDS.component("version").version


def names_in(group: str) -> list[str]:
    """The names of a group's entry points, none of which is imported."""
    return [name for name, *_ in _entry_points().get(group, [])]


def normalize_distribution(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@cache
def _entry_points() -> dict[str, list[tuple[str, str, str, Callable[[], object]]]]:
    """(name, distribution, version, loader) by group, read from metadata alone."""
    found: dict[str, list[tuple[str, str, str, Callable[[], object]]]] = {}
    seen: set[str] = set()
    for distribution in metadata.distributions():
        try:
            if "[tau." not in (distribution.read_text("entry_points.txt") or ""):
                continue
            about, points = distribution.metadata, distribution.entry_points
            name = normalize_distribution(about["Name"])
        except Exception as error:  # a half-installed package must not take every command down
            folder = distribution.locate_file("")
            log.warning(f"A package in {folder} has damaged metadata: {describe(error)}")
            continue
        if name not in seen:  # the first on sys.path is the one that gets imported
            seen.add(name)
            for point in points:
                entry = (point.name, name, about["Version"], point.load)
                found.setdefault(point.group, []).append(entry)
    return found


def _mismatch(protocol: type, found: object) -> str:
    members = (*protocol.__annotations__, *vars(protocol))
    lacking = [name for name in members if not (name.startswith("_") or hasattr(found, name))]
    line = f"expected a {protocol.__name__}, got {type(found).__name__}"
    return f"{line}, which lacks {', '.join(lacking)}" if lacking else line


def _accept_factory(value: Any) -> Any:
    if not callable(value):
        raise TypeError(f"expected a factory, got {type(value).__name__}")
    if any(isinstance(names, str) for names in getattr(value, "required_env", None) or ()):
        raise TypeError('required_env is a list of lists, such as [["MY_KEY"]]')
    return value


def _accept_command(value: Any) -> Any:
    import click

    if not isinstance(value, click.Command):
        raise TypeError(f"expected a click.Command, got {type(value).__name__}")
    return value


REGISTRY = Registry()

COMMANDS = Group("tau.commands", "command", _accept_command)
PROVIDERS = Group("tau.providers", "model provider", _accept_factory)
SESSION_BACKENDS = Group("tau.sessions", "session backend", _accept_factory)
CONTEXT_SOURCES = Group("tau.context", "context source", _accept_factory)
HUB_SERVICES = Group("tau.hub_services", "hub service", _accept_factory, TauError)
