"""The owner's own Python, Node, Rust and so on, without the credentials that lie beside them."""

import os
from collections.abc import Iterator
from pathlib import Path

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


def toolchain_paths() -> Iterator[Path]:
    """What exists of them, as the owner spells it."""
    user = Path.home()
    found = [user / top / name for top, names in MANAGERS.items() for name in names]
    folders = [*map(Path, search_path())]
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
