"""What some checkpoints changed, as a unified diff."""

import difflib
import stat
from collections.abc import Iterator

from tau_core.checkpoints.disk import Version
from tau_core.checkpoints.restore import net_changes
from tau_core.checkpoints.store import Change, Store
from tau_core.errors import TauError
from tau_core.language import _
from tau_core.secrets import scrub

MAX_CHARS = 200_000
MAX_FILE_BYTES = 500_000
MAX_LINES = 5_000  # difflib's time can grow with their square


def diff_of(store: Store, names: list[str]) -> str:
    checkpoints = [found for name in names if (found := store.find(name))]
    if len(checkpoints) < len(names):
        raise TauError(_("The checkpoint of that turn is no longer kept."))
    changes = net_changes(change for each in checkpoints for change in store.changes_of(each))
    changes.sort(key=lambda change: "/.git/" in change.path)
    parts, room = [], MAX_CHARS
    for count, change in enumerate(changes):
        name = _printable(checkpoints[0].reach.spell(change.path))
        part = "\n".join(_lines(store, name, change))
        if (room := room - len(part)) < 0:
            parts.append(_("Files not shown: {count:,}", count=len(changes) - count))
            break
        parts.append(part)
    return scrub("\n".join(parts))


def _lines(store: Store, name: str, change: Change) -> Iterator[str]:
    path, before, after = change
    yield f"--- {_label('a', name, before)}"
    yield f"+++ {_label('b', name, after)}"
    if before and after and before.mode != after.mode:
        yield f"{stat.filemode(before.mode)} → {stat.filemode(after.mode)}"
        if before.content == after.content:
            return
    old, new = _text_of(store, before), _text_of(store, after)
    if old is not None and new is not None and "/.git/" not in path:
        hunks = [*difflib.unified_diff(old, new)][2:]
        if sum(map(len, hunks)) < MAX_CHARS // 2:
            for line in hunks:
                yield _printable(line.removesuffix("\n"))
                if not line.endswith("\n"):
                    yield "\\ No newline at end of file"
            return
    sizes = {"old": before.size if before else 0, "new": after.size if after else 0}
    yield _("Content not shown: {old:,} → {new:,} bytes", **sizes)


def _label(side: str, name: str, version: Version | None) -> str:
    return f"{side}/{name.lstrip('/')}{'/' * version.is_folder}" if version else "/dev/null"


def _text_of(store: Store, version: Version | None) -> list[str] | None:
    if version is None or version.is_folder:
        return []
    if version.content is None or version.size > MAX_FILE_BYTES:
        return None
    if not version.is_file:
        return [f"→ {version.content}\n"]
    content = b"".join(store.chunks_of(version))
    if b"\0" in content or content.count(b"\n") > MAX_LINES:
        return None
    *lines, last = content.decode(errors="replace").split("\n")
    return [f"{line}\n" for line in lines] + [last] * bool(last)


def _printable(text: str) -> str:
    """A file's name or content must neither steer a terminal nor pass for a line of the diff."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)
