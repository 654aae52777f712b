"""Checks of the files in the home."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from tau_core.cli.checks.finding import Finding
from tau_core.cli.scaffold import ENV_EXAMPLE
from tau_core.config import Config
from tau_core.config.env import read_env_file
from tau_core.config.source import suggest
from tau_core.database import WAY_ON, damage_in
from tau_core.errors import ConfigError, StorageError
from tau_core.home import Home, read_text
from tau_core.known_files import KnownFiles
from tau_core.sessions.file import lost_files

CORRECT_THE_NAME = "Correct or remove the name, or install the plug-in that provides it."


def check_config(config: Config) -> Iterator[Finding]:
    file = config.home.config_file
    if file.exists():
        profile = f", with the profile '{config.profile}'" if config.profile else ""
        yield Finding("config", "ok", f"{file} is valid{profile}.")
    else:
        yield Finding("config", "warning", f"There is no {file}.", "Run `tau init`.")
    for warning in config.warnings:
        yield Finding("config", "warning", warning, CORRECT_THE_NAME)


def check_persona(home: Home) -> Iterator[Finding]:
    for name, without in (
        ("persona.md", "tau uses its default persona"),
        ("user.md", "tau knows nothing about you"),
    ):
        try:
            text = read_text(home / name).strip()
        except ConfigError as error:
            yield Finding("persona", "failure", str(error), "Make it a readable UTF-8 text file.")
            continue
        if text:
            yield Finding("persona", "ok", f"{name} holds {len(text):,} characters.")
        else:
            message = f"{name} is missing or empty, so {without}."
            yield Finding("persona", "note", message, f"If you like, write {home / name}.")


def check_env_names(config: Config) -> Iterator[Finding]:
    """A name that the example lacks is most often a slip, which leaves a key unread."""
    try:
        listed = read_env_file(config.home / ENV_EXAMPLE)
    except ConfigError as error:
        yield Finding("env", "warning", str(error), "Correct it, or delete it and run `tau init`.")
        return
    if not listed:
        yield Finding("env", "note", f"No {ENV_EXAMPLE} lists names to check.", "Run `tau init`.")
        return
    known = {*listed, *(role.api_key_env for role in config.models.roles.values())}
    for name, value in read_env_file(config.home.env_file).items():
        # Without a value, the "name" may be a pasted key that ends in base64 padding.
        if name not in known and value.strip("="):
            message = f"{name} is in .env but not in {ENV_EXAMPLE}. {suggest(name, listed)}"
            yield Finding("env", "warning", message, f"Correct it, or add it to {ENV_EXAMPLE}.")
    present = ", ".join(name for name in listed if name in config.env) or "none"
    absent = ", ".join(name for name in listed if name not in config.env) or "none"
    yield Finding("env", "ok", f"Set: {present}. Not set: {absent}.")


def check_privacy(home: Home) -> Iterator[Finding]:
    for path, mode in ((home.root, "700"), (home.env_file, "600")):
        if path.exists() and path.stat().st_mode & 0o077:
            fix = f"Run: chmod {mode} {shlex.quote(str(path))}"
            yield Finding("privacy", "warning", f"Other users have access to {path}.", fix)


def check_data(home: Home) -> Iterator[Finding]:
    # The hub creates whichever of these folders is missing.
    folder = next(path for path in (home.data, *home.data.parents) if os.path.lexists(path))
    if not folder.is_dir() or not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        message = f"{folder} is not a folder that you may read and write."
        yield Finding("data", "failure", message, "Correct its owner and mode, or move it away.")
        return
    for database in KnownFiles(home.data).matching("*.db"):
        if database.name in ("tau.db", "sessions.db"):  # the rest are indexes, or not tau's
            yield _check_database(database)
    for file, loss in lost_files(home):
        yield Finding("data", "failure", f"{file} is damaged: {loss}.", WAY_ON)


def _check_database(path: Path) -> Finding:
    if path.exists() and not os.access(path, os.R_OK | os.W_OK):
        message = f"You may not read and write {path}."
        return Finding("data", "failure", message, "Correct its owner and mode.")
    try:
        damage = damage_in(path)
    except StorageError as error:
        return Finding("data", "warning", str(error), "Run `tau doctor` again.")
    if damage:
        return Finding("data", "failure", f"{path} is damaged: {damage}.", WAY_ON)
    return Finding("data", "ok", f"{path.name} is sound.")
