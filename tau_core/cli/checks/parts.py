"""Checks of the components that the settings put to use."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from tau_core.agent.context import ContextSource
from tau_core.cli.checks.files import CORRECT_THE_NAME
from tau_core.cli.checks.finding import Finding
from tau_core.cli.credentials import NO_MODEL, how_to_connect, missing_variables
from tau_core.cli.inventory import Item, format_tiers, take_inventory
from tau_core.components import (
    CONTEXT_SOURCES,
    HUB_SERVICES,
    PROVIDERS,
    Component,
    ComponentError,
    UnknownComponentError,
    normalize_distribution,
)
from tau_core.config import BRAIN, Config
from tau_core.errors import TauError, describe
from tau_core.home import Home
from tau_core.models import check_credentials
from tau_core.models.adapter import withheld_key
from tau_core.models.failures import how_to_send_key
from tau_core.service import HubService, NotConfigured, NotReady
from tau_core.sessions import open_session_store
from tau_core.tools.catalog import TOOLS

_MEND_THE_PLUGIN = "Reinstall, update or uninstall the distribution that provides it."


def check_roles(config: Config) -> Iterator[Finding]:
    for name in config.role_names:
        check, role = f"role {name}", config.role(name)
        if name != BRAIN and name not in config.models.roles:
            yield Finding(check, "ok", f"Uses {BRAIN}.")
            continue
        try:
            check_credentials(role, config)
        except TauError as error:
            yield _failure(check, error, "See to that, or name another provider in tau.toml.")
            continue
        if role.fallback and role.fallback not in config.role_names:
            message = f"Its fallback '{role.fallback}' is not a role, so it has none."
            yield Finding(check, "warning", message, CORRECT_THE_NAME)
        if usual := withheld_key(role, config.env):
            message = f"{role.label} has a base_url of its own, and sends no key there."
            yield Finding(check, "warning", message, how_to_send_key(usual))
            continue
        own_access = role.base_url or role.api_key_env
        if not own_access and (missing := missing_variables(PROVIDERS[role.provider], config.env)):
            message = f"{role.label} has no key here, and looks elsewhere, which is not checked."
            fix = f"If it finds none, put {' and '.join(missing)} in {config.home.env_file}."
            yield Finding(check, "warning", message, fix)
        elif role.provider == NO_MODEL:
            fix = how_to_connect(config.home, name)
            yield Finding(check, "warning", f"No model is connected ({NO_MODEL}).", fix)
        else:
            yield Finding(check, "ok", f"{role.label}; no credential is missing.")


def check_session_backend(config: Config) -> Finding:
    """Open a store on a scratch home, since opening one may create or migrate files."""

    async def open_and_close(home: Home) -> None:
        store = open_session_store(config.moved_to(home))
        try:
            await store.sessions()
        finally:
            await store.close()

    try:
        with TemporaryDirectory() as folder:
            scratch = Home(Path(folder))
            scratch.prepare()
            asyncio.run(open_and_close(scratch))
    except Exception as error:
        return _failure("sessions", error, "Mend that, or choose another [sessions] backend.")
    return Finding("sessions", "ok", f"The {config.sessions.backend} backend opens.")


def check_components(config: Config) -> Iterator[Finding]:
    items = list(take_inventory(config))
    for item in items:
        if item.error:
            yield Finding("components", "failure", item.error, _MEND_THE_PLUGIN)
        elif item.shadowed_by:
            message = (
                f"'{item.name}' in {item.group} from {item.distribution} is ignored: "
                f"{item.shadowed_by} has one of that name."
            )
            yield Finding("components", "warning", message, "Rename or uninstall it.")
    yield from _check_tools(config, items)
    for source in CONTEXT_SOURCES.enabled(config.components.context):
        if not source.error:
            yield _check_build(f"context {source.name}", source, ContextSource, config)
    for service in HUB_SERVICES.enabled(config.components.hub.services):
        if not service.error:
            yield _check_build(f"service {service.name}", service, HubService, config)


def _check_tools(config: Config, items: list[Item]) -> Iterator[Finding]:
    tiers = {name: tier for item in items for name, tier in item.tools.items()}
    yield Finding("tools", "ok", format_tiers(tiers) or "None is enabled.")
    provided = {f"dist:{component.distribution}" for component in TOOLS.declared()}
    for component in TOOLS.declared():
        provided.update(tool.name for tool in component.loaded or [])
    for switch in config.components.tools.disabled:
        if (normalize_distribution(switch) if ":" in switch else switch) not in provided:
            message = (
                f"[components.tools] disables '{switch}', which no enabled plug-in provides. "
                "Tools that a service adds as it runs are not counted."
            )
            yield Finding("tools", "warning", message, CORRECT_THE_NAME)


def _check_build(check: str, component: Component, kind: object, config: Config) -> Finding:
    try:
        component.build(kind, config)
    except (NotConfigured, NotReady) as reason:
        return Finding(
            check, "note", str(reason), "If you want it, see to that and run `tau hub reload`."
        )
    except TauError as error:
        return _failure(check, error, "Correct that, or switch it off under [components].")
    if missing := missing_variables(component.load(), config.env):
        fix = f"If you want it, put {' and '.join(missing)} in {config.home.env_file}."
        return Finding(check, "note", "Not configured.", fix)
    return Finding(check, "ok", "Loads and accepts its settings.")


def _failure(check: str, error: Exception, fix: str) -> Finding:
    if isinstance(error, ComponentError):
        fix = CORRECT_THE_NAME if isinstance(error, UnknownComponentError) else _MEND_THE_PLUGIN
    return Finding(check, "failure", describe(error), fix)
