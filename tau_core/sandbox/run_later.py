"""Which files a program outside the sandbox would later run, or take its orders from."""

import os
import re
from collections.abc import Container
from pathlib import Path

NAMES = frozenset(
    {
        *(".tau", ".claude", ".cursor", ".mcp.json", ".gitconfig", ".githooks", ".husky"),
        *(".pre-commit-config.yaml", ".vscode", ".idea", ".zed", ".devcontainer", ".exrc"),
        *(".vimrc", ".nvimrc", ".nvim.lua", ".emacs", ".dir-locals.el", ".envrc", ".profile"),
        *(".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".zshrc"),
        *(".zshenv", ".zprofile", ".zlogin", ".zlogout", ".cshrc", ".tcshrc", ".kshrc"),
    }
)
IN_GIT = frozenset({"hooks", "config", "config.worktree", "commondir"})
GIT_MARKS = frozenset({"head", "objects", "refs"})

# What `git init` and `git clone` write. None of it names a program or another file.
_HARMLESS = {
    "core": "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode "
    "symlinks autocrlf sparsecheckout sparsecheckoutcone",
    "remote": "url fetch tagopt mirror promisor partialclonefilter",
    "branch": "remote merge rebase",
    "submodule": "url active",
    "extensions": "objectformat refstorage worktreeconfig",
    "user": "name email",
}
_SECTION = re.compile(r'\[(\w+)(?: "[\w./@+-]+")?\]')
_SETTING = re.compile(r"[ \t]*(\w+) *= *(?!ext::)[^\\\x00-\x1f]*")
_NAMED_PATH = re.compile(r'^\s*(?:hookspath|path|fsmonitor)\s*=\s*"?([^"\n]+)', re.I | re.M)


def is_git_folder(name: str, entries: Container[str]) -> bool:
    """By its entries too, in lower case: git takes a folder of any name for a repository."""
    is_store = "objects" in entries and "refs" in entries
    return name.lower() == ".git" or is_store or ("head" in entries and "commondir" in entries)


def runs_later(path: Path, root: Path) -> bool:
    """For a path under ``root``, which need not exist."""
    folder = root
    for name in path.relative_to(root).parts:
        lowered = name.lower()
        if lowered in NAMES or (lowered == ".git" and folder / name == path):
            return True
        if lowered in IN_GIT | GIT_MARKS:  # the latter may be what makes it a repository
            marks = {m.lower() for m in ("HEAD", "objects", "refs", "commondir") if _has(folder, m)}
            if lowered in IN_GIT and is_git_folder(folder.name, marks | {lowered}):
                return True
            if not is_git_folder(folder.name, marks) and is_git_folder("", marks | {lowered}):
                return True
        folder /= name
    return False


def _has(folder: Path, name: str) -> bool:
    return os.path.lexists(folder / name)


def harmless_part(git_config: str) -> str:
    kept, keys = [], list[str]()
    for line in git_config.split("\n"):
        if "[" in line and not _SETTING.fullmatch(line):
            section = _SECTION.fullmatch(line)
            keys = _HARMLESS.get(section[1].lower(), "").split() if section else []
            is_harmless = bool(keys)
        else:
            setting = _SETTING.fullmatch(line)
            is_harmless = not line or bool(setting and setting[1].lower() in keys)
        if is_harmless:
            kept.append(line)
    return "\n".join(kept)


def paths_named_in(git_config: str) -> list[str]:
    """Hooks and further settings that the owner keeps elsewhere."""
    return [path.strip() for path in _NAMED_PATH.findall(git_config)]
