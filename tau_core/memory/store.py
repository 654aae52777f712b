"""The home's Markdown files, by names such as ``memory/boiler.md``. Every method blocks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tau_core.errors import ConfigError, StorageError, TauError, explaining
from tau_core.home import Home, encoded_like, read_text, rewrite, sync_folder
from tau_core.logs import get_logger
from tau_core.memory.walk import Folder, is_markdown, walk

NAMESPACES = ("memory", "skills", "agents")  # facts and notes, skills, profiles for subtasks
MAX_FILE_BYTES = 8 * 2**20
MAX_FILE_LINES = 100_000  # each may be a fact, which costs far more in the index than on disk

log = get_logger(__name__)


class MarkdownStore:
    def __init__(self, home: Home) -> None:
        self._home = home

    def folders(self, namespace: str) -> list[Folder]:
        if namespace not in NAMESPACES:
            raise TauError(f"'{namespace}' is none of {', '.join(NAMESPACES)}.")
        return list(walk(self._home / namespace, log.warning))

    def list(self, namespace: str) -> list[str]:
        """The names alone; no file is read."""
        return sorted(
            f"{place}/{name}"
            for folder in self.folders(namespace)
            for place in [folder.path.relative_to(self._home)]
            for name in filter(is_markdown, folder.files)
        )

    def load(self, name: str) -> str:
        """A missing file is empty."""
        text = read_markdown(path := self.path_of(name))
        if text.count("\n") > MAX_FILE_LINES:
            raise ConfigError(f"{path} has more than {MAX_FILE_LINES:,} lines.")
        return text

    def save(self, name: str, text: str) -> bool:
        """Whether there was a change to write. A file keeps its mode, BOM and line ends."""
        path = self.path_of(name).resolve()  # so that the owner's link stays a link
        with explaining("change", name, StorageError):
            exists = path.exists()
            if exists and self.load(name) == text:
                return False
            content = encoded_like(path.read_bytes() if exists else b"", text)
            if len(content) > MAX_FILE_BYTES:
                raise TauError(f"{name} would be larger than {MAX_FILE_BYTES >> 20} MiB.")
            if text.count("\n") > MAX_FILE_LINES:
                raise TauError(f"{name} would have more than {MAX_FILE_LINES:,} lines.")
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            rewrite(path, content)
        return True

    def delete(self, name: str) -> None:
        path = self.path_of(name)
        with explaining("change", name, StorageError):
            if os.path.lexists(path):
                path.unlink()
                sync_folder(path.parent)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Keep other threads and processes of tau out, from a load to its save."""
        with explaining("change", self._home.root, StorageError), self._home.editing():
            yield

    def path_of(self, name: str) -> Path:
        namespace, *parts = name.split("/")
        is_plain = all(part and part[0] != "." and "\0" not in part for part in parts)
        if not (namespace in NAMESPACES and is_plain and is_markdown(name)):
            raise TauError(f"{name!r} is no visible .md file in {'/, '.join(NAMESPACES)}/.")
        return self._home / name


def read_markdown(path: Path) -> str:
    if os.path.isfile(path) and path.stat().st_size > MAX_FILE_BYTES:  # noqa: PTH113 (never raises)
        raise ConfigError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB.")
    return read_text(path)
