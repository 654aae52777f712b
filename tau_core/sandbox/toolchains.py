"""The owner's own Python, Node, Rust and so on, without the credentials that lie beside them."""

import functools
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tau_core.tools.files.access import resolved
from tau_core.tools.shell_environment import search_path

# Where the links and launchers on PATH lead, under the user's home.
MANAGERS = {
    ".pyenv": ("bin", "libexec", "plugins", "pyenv.d", "shims", "version", "versions"),
    ".rbenv": ("bin", "libexec", "rbenv.d", "shims", "version", "versions"),
    ".asdf": ("bin", "installs", "lib", "plugins", "shims"),
    ".nvm": ("versions",),
    ".volta": ("bin", "tools"),
    ".cargo": ("bin",),
    ".rustup": ("settings.toml", "toolchains"),
    ".local/share": ("uv/python", "uv/tools", "pipx/venvs", "mise/installs", "fnm/node-versions"),
    ".local/pipx": ("venvs",),
    ".": (".tool-versions",),
}
BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg", "Cellar", "opt", "Frameworks")
BESIDE_GO = ("pkg", "src", "go.env", "VERSION")
INTERPRETERS = ("python3", "node")  # often links into another installation
FRESH_S = 30  # finding them takes longer than a small command does


class Programs(NamedTuple):
    toolchains: dict[Path, Path]  # the real paths, by the owner's spelling
    run_by_host: list[Path]  # tau itself and the folders on ``PATH``


def find_programs() -> Programs:
    return _find_programs(Path.home(), tuple(search_path()), int(time.monotonic() / FRESH_S))


@functools.lru_cache(maxsize=1)
def _find_programs(user: Path, path: tuple[str, ...], period: int) -> Programs:
    own = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[2]))
    found = _toolchain_paths(user, [*map(Path, path)])
    toolchains = {each: resolved(each) for each in found if not is_system(each)}
    return Programs(toolchains, [*map(resolved, (*own, *path))])


def is_system(path: Path) -> bool:
    """Whether every command sees it. Seatbelt shows less of ``/usr``."""
    return sys.platform == "linux" and f"{path}/".startswith(("/usr/", "/bin/", "/sbin/", "/lib/"))


def _toolchain_paths(user: Path, folders: list[Path]) -> Iterator[Path]:
    found = [user / top / name for top, names in MANAGERS.items() for name in names]
    programs = (folder / name for folder in folders for name in INTERPRETERS)
    linked = [resolved(program).parent for program in programs if os.path.islink(program)]  # noqa: PTH114
    for folder in dict.fromkeys((*folders, *linked)):
        prefix = folder.parent
        if resolved(user).is_relative_to(resolved(folder)):
            continue
        found.append(folder)
        if folder.name == "bin" and not resolved(user).is_relative_to(resolved(prefix)):
            found += (prefix / name for name in BESIDE_BIN)
            if os.access(prefix / "go.env", os.R_OK):
                found += (prefix / name for name in BESIDE_GO)
            if prefix.name != ".local":  # there, programs keep the user's data
                found.append(prefix / "share")
    return (path for path in dict.fromkeys(found) if os.access(path, os.R_OK))
