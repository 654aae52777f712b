"""A tree on its way in. Whatever the file says, parents come first and ids are unique."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from hub.archive.lines import Findings
from tau_core.sessions.entries import Body, Entry

LATEST_TIME = 2**35  # any calendar can spell this


def is_possible_time(at: float) -> bool:
    return 0 <= at < LATEST_TIME


@dataclass
class Draft:
    findings: Findings
    entries: dict[str, Entry] = field(default_factory=dict)  # by id, the leaf last
    lines: dict[str, int] = field(default_factory=dict)  # where each comes from
    leaf: Entry | None = None

    def refuses(self, line: int, entry_id: str) -> bool:
        """Ask before ``add``."""
        if entry_id in self.entries:
            self.findings.damaged(line, f"repeats the id of line {self.lines[entry_id]}")
        return entry_id in self.entries

    def add(self, line: int, entry: Entry) -> None:
        if entry.parent is not None and entry.parent not in self.entries:
            self.findings.damaged(line, "follows an entry that is missing")
            entry = replace(entry, parent=self.leaf.id if self.leaf else None)
        self.entries[entry.id] = self.leaf = entry
        self.lines[entry.id] = line

    def change(self, entry_id: str, body: Body) -> None:
        self.entries[entry_id] = replace(self.entries[entry_id], body=body)

    def way_up(self, entry_id: str | None) -> Iterator[Entry]:
        while entry_id is not None:
            yield (entry := self.entries[entry_id])
            entry_id = entry.parent
