"""``mcp.json`` as a file: read it, and save it again in the owner's style."""

import json
import re
from pathlib import Path
from typing import Any

from hub.channel import Json
from tau_core.errors import ConfigError
from tau_core.home import encoded_like, read_text, rewrite

MAX_CHARS = 1_000_000
_SECTIONS = ("mcpservers", "servers")  # the second is VS Code's


class Document:
    """Reading and saving block. A missing or empty file has no servers."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.repeated: list[str] = []  # keys that one object has twice
        self._text = read_text(path)
        self._data = self._parse()
        sections = [key for key in self._data if key.strip().lower() in _SECTIONS]
        if len(sections) > 1:
            raise ConfigError(f"{path} has both {' and '.join(sections)}. Keep one.")
        if not sections and any(isinstance(value, dict) for value in self._data.values()):
            raise ConfigError(f'{path}: put the servers inside {{"mcpServers": {{...}}}}.')
        self.servers: Json = self._data.setdefault(next(iter(sections), "mcpServers"), {})
        if not isinstance(self.servers, dict):
            raise ConfigError(f"{path}: {sections[0]} must be an object of servers by name.")

    def save(self) -> None:
        if self.repeated:
            raise ConfigError(f"{self.path} has '{self.repeated[0]}' twice. Remove one first.")
        indent = re.search(r"^[ \t]+(?=\")", self._text, re.MULTILINE)
        text = json.dumps(self._data, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
        text = text.encode(errors="backslashreplace").decode()  # a lone surrogate stays an escape
        try:
            before = self.path.read_bytes() if self._text else b""
            rewrite(self.path, encoded_like(before, text))
        except OSError as error:
            raise ConfigError(f"Cannot write {self.path}: {error.strerror}.") from None

    def _parse(self) -> Json:
        if len(self._text) > MAX_CHARS:
            raise ConfigError(f"{self.path} is longer than {MAX_CHARS:,} characters.")
        try:
            data = json.loads(self._text.rstrip() or "{}", object_pairs_hook=self._object)
        except json.JSONDecodeError as error:
            problem = f"{error.msg}. JSON allows no comments and no comma before a bracket"
            raise ConfigError(f"{self.path}, line {error.lineno}: {problem}.") from None
        except (RecursionError, ValueError):
            raise ConfigError(f"{self.path} is nested too deeply, or has a huge number.") from None
        if not isinstance(data, dict):
            raise ConfigError(f'{self.path} must look like {{"mcpServers": {{...}}}}.')
        return data

    def _object(self, pairs: list[tuple[str, Any]]) -> Json:
        found: Json = {}
        for key, value in pairs:
            if key in found:
                self.repeated.append(key)
                value = Repeated()
            found[key] = value
        return found


class Repeated:
    """Stands for the value of a key that was given twice, since either could be meant."""
