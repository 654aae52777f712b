"""Profiles for subtasks: the files ``agents/NAME.md``."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

from tau_core.config import Config
from tau_core.config.source import suggest
from tau_core.memory.walk import Report
from tau_core.skills.discovery import template_files
from tau_core.skills.document import Document
from tau_core.skills.library import NamedFile, by_name
from tau_core.text import clip

KEYS = ("name", "description", "role", "tools")
DESCRIPTION_CHARS = 300
MAX_INSTRUCTION_CHARS = 100_000


@dataclass(frozen=True)
class Profile(NamedFile):
    role: str  # empty leaves it to the caller
    tools: tuple[str, ...]  # patterns, in lower case
    instructions: str

    def allows(self, tool: str) -> bool:
        return any(fnmatchcase(tool.lower(), pattern) for pattern in self.tools)

    def missing_from(self, tools: Sequence[str]) -> list[str]:
        """The patterns that fit none of ``tools``."""
        return [p for p in self.tools if not any(fnmatchcase(t.lower(), p) for t in tools)]


def read_profiles(config: Config, report: Report) -> dict[str, Profile]:
    """It blocks. A file that cannot be used is reported and left out."""
    files = template_files(config.home / "agents", report)
    return by_name(files, partial(_profile, config), report)


def _profile(config: Config, document: Document) -> Profile:
    for key in document.fields:
        if key not in KEYS:  # a misspelt `tools` would otherwise leave it every tool
            raise document.error(f"`{key[:40]}` is not a key of a profile. {suggest(key, KEYS)}")
    description = document.description()
    if len(document.body) > MAX_INSTRUCTION_CHARS:
        raise document.error(f"its instructions exceed {MAX_INSTRUCTION_CHARS:,} characters.")
    roles, role = {name.lower(): name for name in config.role_names}, document.text("role")
    if role and role.lower() not in roles:
        raise document.error(f"there is no role '{role[:64]}' in tau.toml. {suggest(role, roles)}")
    tools = document.words("tools") if "tools" in document.fields else ["*"]
    return Profile(
        document.command_name(document.text("name") or document.path.stem),
        clip(description, DESCRIPTION_CHARS),
        document.path,
        roles.get(role.lower(), ""),
        tuple(map(str.lower, tools)),
        document.body,
    )
