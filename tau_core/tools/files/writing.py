"""The ``write`` and ``edit`` tools. Both keep what they replace."""

import os
import stat
import threading
from collections.abc import Callable

from tau_core.errors import explaining
from tau_core.home import write_atomically
from tau_core.language import _
from tau_core.messages import Json
from tau_core.secrets import REDACTED
from tau_core.tools.decorator import tau_tool
from tau_core.tools.files.access import Place, Zone
from tau_core.tools.files.authorship import mark_as_written
from tau_core.tools.files.kept import keep
from tau_core.tools.files.settings import access_for
from tau_core.tools.files.text import replace_once
from tau_core.tools.tool import Tier, ToolContext, ToolError

MAX_FILE_BYTES = 10 * 2**20
NEW_FILE_MODE = 0o600

_changing = threading.Lock()  # two conversations may edit one file


def _tier_of(arguments: Json, context: ToolContext) -> Tier:
    place = access_for(context).locate_for_writing(arguments["path"])
    if place.zone is Zone.WORKSPACE:
        return Tier.WRITE
    return context.ask(_("The file is outside the workspace."))


@tau_tool(tier=1, raise_tier=_tier_of, brings_outside_content=False)
def write(context: ToolContext, path: str, content: str) -> str:
    """Create or replace a text file, and any missing folders."""
    return _change(context, path, lambda _old: content)


@tau_tool(tier=1, raise_tier=_tier_of, brings_outside_content=False)
def edit(context: ToolContext, path: str, old_text: str, new_text: str) -> str:
    """Replace old_text, which must occur exactly once in the file."""
    if not old_text:
        raise ToolError("old_text is empty.")
    if REDACTED in old_text:
        raise ToolError(f"{REDACTED} stands for a secret. Edit the text beside it.")

    def edited(stored: bytes | None) -> str:
        if stored is None:
            raise ToolError(f"There is no file {path}.")
        try:
            return replace_once(stored.decode(), old_text, new_text)
        except UnicodeDecodeError:
            raise ToolError(f"{path} is not UTF-8 text, so an edit could damage it.") from None

    return _change(context, path, edited)


def _change(context: ToolContext, path: str, make: Callable[[bytes | None], str]) -> str:
    access = access_for(context)
    with _changing, explaining("write", path):
        place = access.locate_for_writing(path)
        if place.zone is not Zone.WORKSPACE and not context.approved:
            raise ToolError(f"{path} now leads out of the workspace; nothing was written.")
        old, mode = _load(place)
        new = make(old).encode()
        if len(new) > MAX_FILE_BYTES:
            raise ToolError(f"{path} would be larger than {MAX_FILE_BYTES // 2**20} MB.")
        if new == old:
            return f"{path} already has this content."
        if context.cancelled.is_set():
            raise ToolError("Stopped; nothing was written.")
        report = f"Wrote {len(new):,} bytes to {path}."
        if old:
            # Under the model's own name for it: a symlink's target is somebody else's words.
            copy = keep(access.folder, "replaced", path.rpartition("/")[2], old)
            report += f" The old version is {copy}"
        mark_as_written(context.config.home, place)
        place.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(place.path, new, mode)
    context.trace.files_changed.add(place.name)
    return report


def _load(place: Place) -> tuple[bytes | None, int]:
    """The content, if the file exists, and its mode."""
    if not place.path.exists():
        return None, NEW_FILE_MODE
    with place.open() as file:
        found = os.fstat(file.fileno())
        if not found.st_mode & stat.S_IWUSR:
            raise ToolError("The file is marked read-only.")
        if found.st_size > MAX_FILE_BYTES:
            raise ToolError(f"The file is over {MAX_FILE_BYTES // 2**20} MB, too large to back up.")
        return file.read(), found.st_mode & 0o777
