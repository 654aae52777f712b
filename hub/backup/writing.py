"""Make an archive of the home."""

import io
import json
import os
import stat
import tarfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from hub.backup import FORMAT, MANIFEST
from hub.backup.contents import TOKENS, is_archive, is_secret_file, walk
from hub.backup.redacting import holds_known_secret, holds_settings, learn_secrets, without_secrets
from hub.backup.snapshot import SESSION_FILES, copy_database, is_database, take_snapshot
from tau_core.errors import ConfigError, StorageError, TauError
from tau_core.home import Home, sync_folder

COMPRESSION = 1  # higher levels take much longer, for a few percent


@dataclass(frozen=True)
class Remarks:
    gaps: list[str] = field(default_factory=list)  # what is missing from the archive
    warnings: list[str] = field(default_factory=list)  # about what is in it


def back_up(home: Home, archive: Path, with_secrets: bool) -> Remarks:
    """Write ``archive`` whole or not at all."""
    if not (home.config_file.exists() or home.data.exists()):
        raise TauError(f"There is nothing to back up in {home.root}.")
    if os.path.lexists(archive):
        raise TauError(f"{archive} exists already. Choose another name.")
    if not archive.parent.is_dir():
        raise TauError(f"There is no folder {archive.parent}.")
    learn_secrets(home)
    try:
        with TemporaryDirectory(dir=archive.parent, prefix=".tau-") as scratch:
            draft = Path(scratch, "archive")
            draft.touch(0o600)
            with draft.open("wb") as file:
                with tarfile.open("", "w:gz", file, compresslevel=COMPRESSION) as tar:
                    remarks = _Packer(home, tar, Path(scratch), with_secrets).pack()
                file.flush()
                os.fsync(file.fileno())
            draft.rename(archive)
        sync_folder(archive.parent)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise StorageError(f"No backup was made: {error.strerror or error}{place}.") from None
    return remarks


class _Packer:
    def __init__(self, home: Home, tar: tarfile.TarFile, scratch: Path, with_secrets: bool) -> None:
        self._home = home
        self._tar = tar
        self._scratch = scratch
        self._with_secrets = with_secrets
        self._env_file = Path(os.path.realpath(home.env_file))
        self._gaps: list[str] = []
        self._warnings: list[str] = []
        self._snapshot = take_snapshot(home, scratch)

    def pack(self) -> Remarks:
        about = {"format": FORMAT, "made_at": time.time(), "secrets": self._with_secrets}
        self._add_text(MANIFEST, json.dumps(about))
        for name, path in walk(self._home.root):
            with suppress(FileNotFoundError):  # removed meanwhile
                self._pack(name, path)
        return Remarks(self._gaps, self._warnings)

    def _pack(self, name: str, path: Path) -> None:
        facts = path.lstat()
        is_secret = not self._with_secrets and (is_secret_file(name) or path == self._env_file)
        if stat.S_ISDIR(facts.st_mode) and not (is_secret and name == TOKENS):
            self._add(_header(name, facts, tarfile.DIRTYPE))
        elif is_secret:
            self._gaps.append(f"{name} (secret)")
        elif name in self._snapshot.databases:
            self._add_file(_header(name, facts), self._snapshot.databases[name])
        elif stat.S_ISLNK(facts.st_mode):
            self._add_link(_header(name, facts, tarfile.SYMTYPE), path)
        elif not stat.S_ISREG(facts.st_mode):
            self._gaps.append(f"{name} (not a file)")
        elif holds_settings(name) and not self._with_secrets:
            self._add_settings(_header(name, facts), path)
        elif name.startswith(SESSION_FILES):
            self._add_file(_header(name, facts), path, self._snapshot.session_lengths.get(name, 0))
        elif is_database(path):
            self._add_database(_header(name, facts), path)
        elif is_archive(path):
            self._gaps.append(f"{name} (an earlier backup)")
        elif not _is_beside_database(path):
            self._add_file(_header(name, facts), path)

    def _add_database(self, header: tarfile.TarInfo, path: Path) -> None:
        if header.name.startswith("data/") and header.name.endswith(".db"):
            return  # made after the snapshot, so it does not fit the rest
        try:
            copy_database(path, self._scratch / "copy")
        except StorageError as error:  # damaged, or locked by the program that it belongs to
            self._warnings.append(f"{header.name} is copied as a plain file. {error}")
            self._add_file(header, path)
        else:
            self._add_file(header, self._scratch / "copy")

    def _add_link(self, header: tarfile.TarInfo, path: Path) -> None:
        header.linkname, top = str(path.readlink()), header.name.partition("/")[0]
        spelt = Path(os.path.normpath(Path(header.name).parent / header.linkname))
        real = Path(os.path.realpath(path))
        if spelt.is_relative_to(top) and real.is_relative_to((self._home / top).resolve()):
            self._add(header)
        else:
            self._gaps.append(f"{header.name} (a link to {header.linkname})")

    def _add_settings(self, header: tarfile.TarInfo, path: Path) -> None:
        try:
            cleaned = without_secrets(header.name, path)
        except ConfigError:
            self._gaps.append(f"{header.name} (it is broken, and may hold secrets)")
            return
        if cleaned is None:
            self._add_file(header, path)
        else:
            self._gaps.append(f"the secrets in {header.name}")
            self._add_text(header.name, cleaned)

    def _add_text(self, name: str, text: str) -> None:
        header = tarfile.TarInfo(name)
        header.size, header.mode, header.mtime = len(text.encode()), 0o600, int(time.time())
        self._add(header, io.BytesIO(text.encode()))

    def _add_file(self, header: tarfile.TarInfo, path: Path, length: int | None = None) -> None:
        if not self._with_secrets and holds_known_secret(path):
            self._warnings.append(f"{header.name} holds one of your keys, so the archive does too.")
        with path.open("rb") as file:
            header.size = os.fstat(file.fileno()).st_size if length is None else length
            try:
                self._add(header, file)
            except OSError as error:
                if error.errno is None:  # tarfile's own "unexpected end of data"
                    raise TauError(f"{path} shrank while it was read. Try again.") from None
                raise

    def _add(self, header: tarfile.TarInfo, content: IO[bytes] | None = None) -> None:
        self._tar.addfile(header, content)
        self._tar.members.clear()  # type: ignore[attr-defined]  # or it keeps every header


def _is_beside_database(path: Path) -> bool:
    """Whether it is one of SQLite's own files, whose content the database's copy holds."""
    stem, _, ending = str(path).rpartition("-")
    return ending in ("wal", "shm", "journal") and is_database(Path(stem))


def _header(name: str, facts: os.stat_result, kind: bytes = tarfile.REGTYPE) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.type, header.mode, header.mtime = kind, stat.S_IMODE(facts.st_mode), int(facts.st_mtime)
    return header
