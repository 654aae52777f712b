"""Who the agent is and whom it serves: ``persona.md`` and ``user.md``."""

import asyncio
import os
from pathlib import Path

from tau_core.home import Home, read_text, version_of
from tau_core.turn import Caller

DEFAULT_PERSONA = Path(__file__).parents[1] / "templates" / "persona.md"

_OWNER = Caller()
_LANGUAGE_RULES = {"en": "", "tr": "Answer in Turkish, unless the user writes in another language."}


class PersonaLoader:
    """Gives sections of the system prompt, and reads a file again only when it has changed."""

    def __init__(self, home: str | os.PathLike[str], language: str = "en") -> None:
        self._persona, self._user = (Home.locate(home) / name for name in ("persona.md", "user.md"))
        self._language_rule = _LANGUAGE_RULES[language]
        self._known: dict[Path, tuple[object, str]] = {}

    async def __call__(self, caller: Caller = _OWNER) -> dict[str, str]:
        persona = await self._read(self._persona) or await self._read(DEFAULT_PERSONA)
        about_user = await self._read(self._user) if caller.may("use_private_data") else ""
        return {
            "persona": persona,
            "language": self._language_rule,
            "user": about_user and f"## About the user\n{about_user}",
        }

    async def _read(self, path: Path) -> str:
        version = version_of(path)
        if version is None:
            return ""
        if path not in self._known or self._known[path][0] != version:
            self._known[path] = version, (await asyncio.to_thread(read_text, path)).strip()
        return self._known[path][1]
