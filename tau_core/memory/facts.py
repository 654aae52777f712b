"""The facts in ``memory/MEMORY.md``. A change touches one fact's lines and nothing else."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from tau_core.codec import well_formed
from tau_core.errors import NotFoundError, TauError
from tau_core.home import Home, version_of
from tau_core.language import _
from tau_core.memory.store import MarkdownStore
from tau_core.memory.words import fold
from tau_core.secrets import scrub

FACTS_FILE = "memory/MEMORY.md"
MAX_FACT_CHARS = 2_000
MAX_HEADING_CHARS = 200  # every fact below a heading repeats it
ID_DIGITS = 6
SHOWN_CANDIDATES = 10
OUTSIDE = "after outside content"

_BULLET = r"(?:[-*+]|\d{1,9}[.)])[ \t\xa0]+"
# A heading, or a line together with the indented lines that continue it.
_BLOCK = re.compile(
    rf"^#{{1,6}}[ \t\xa0]+(?P<heading>.*)|^(?P<lead>[ \t]*(?:{_BULLET})?)"
    rf"(?P<line>\S.*(?:\n[ \t]+(?!{_BULLET})\S.*)*)",
    re.MULTILINE,
)
_STAMP = re.compile(r" \(\d{4}-\d\d-\d\d, [^()]*\)$")
_MARK = re.compile(r",?(?<!\s)\s*" + OUTSIDE.replace(" ", r"\s+") + r"(?=\)\s*\Z)")


class Fact(NamedTuple):
    line: str  # with its date and origin, if tau wrote it
    heading: str  # the nearest one above it
    lead: str  # its indentation and bullet
    start: int
    end: int

    @property
    def text(self) -> str:
        return _STAMP.sub("", self.line)

    @property
    def id(self) -> str:
        return "#" + hashlib.sha256(self.in_context.encode()).hexdigest()[:ID_DIGITS]

    @property
    def is_from_outside(self) -> bool:
        return self.line.endswith(f"{OUTSIDE})")

    @property
    def in_context(self) -> str:
        """A dated fact stands alone, since tau adds it under whichever heading comes last."""
        is_dated = self.text != self.line
        return f"{self.heading}: {self.line}" if self.heading and not is_dated else self.line


@dataclass(frozen=True)
class Origin:
    day: date
    channel: str
    outside: bool = False  # a stranger's words were in the conversation

    def __str__(self) -> str:
        channel = re.sub(r"[\s()]+", " ", self.channel)
        return f"({self.day}, {channel}, {OUTSIDE})" if self.outside else f"({self.day}, {channel})"


def facts_in(document: str) -> Iterator[Fact]:
    heading = ""
    for block in _BLOCK.finditer(document):
        if block["line"] is None:
            # The file's title says nothing about any one fact.
            is_title = block.start() == 0 and block[0].lower().split() == ["#", "memory"]
            heading = "" if is_title else block["heading"].strip()[:MAX_HEADING_CHARS]
        elif block["line"].strip("-*_= \t"):  # not a rule
            yield Fact(" ".join(block["line"].split()), heading, block["lead"], *block.span())


class Facts:
    """Every method blocks. Those that change something return a sentence on what they did."""

    def __init__(self, home: Home) -> None:
        self._store = MarkdownStore(home)

    @property
    def file(self) -> str:
        """``FACTS_FILE``, or the file that has this name in another letter case."""
        if version_of(self._store.path_of(FACTS_FILE)):
            return FACTS_FILE
        return next(filter(is_facts_file, self._store.list("memory")), FACTS_FILE)

    def load(self) -> str:
        return self._store.load(self.file)

    def each(self) -> Iterator[Fact]:
        return facts_in(self.load())

    def add(self, text: str, origin: Origin) -> str:
        text = _one_line(text)
        with self._store.editing():
            document = self.load()
            if any(fact.text.casefold() == text.casefold() for fact in facts_in(document)):
                return _("Already remembered: {text}", text=text)
            gap = "\n" if document and not document.endswith("\n") else ""
            self._store.save(self.file, f"{document}{gap}- {text} {origin}\n")
        return _("Remembered{caution}: {text}", caution=_caution(origin), text=text)

    def correct(self, which: str, text: str, origin: Origin) -> str:
        text = _one_line(text)
        with self._store.editing():
            document = self.load()
            old = _find(which, document)
            line = f"{old.lead}{text} {origin}" if old.lead else f"- {text} {origin}"
            self._store.save(self.file, document[: old.start] + line + document[old.end :])
        return _(
            "Corrected{caution}: {text}\nIt was: {old}",
            caution=_caution(origin),
            text=text,
            old=old.text,
        )

    def forget(self, which: str) -> str:
        with self._store.editing():
            document = self.load()
            old = _find(which, document)
            self._store.save(self.file, document[: old.start] + document[old.end + 1 :])
        return _("Forgot: {text}", text=old.text)

    def trust(self, which: str) -> str:
        """Take the mark of outside content off one fact, or off ``all``."""
        with self._store.editing():
            document = self.load()
            meant = facts_in(document) if which.lower() == "all" else [_find(which, document)]
            marked = [fact for fact in meant if fact.is_from_outside]
            pieces, done = [], 0
            for fact in marked:
                pieces.append(_MARK.sub("", document[done : fact.end]))
                done = fact.end
            self._store.save(self.file, "".join([*pieces, document[done:]]))
        return _("Facts that no longer count as outside content: {count}", count=len(marked))


def is_facts_file(name: str) -> bool:
    return name.lower() == FACTS_FILE.lower()


def any_from_outside(document: str) -> bool:
    is_possible = OUTSIDE.split()[-1] + ")" in document  # far quicker than reading every fact
    return is_possible and any(fact.is_from_outside for fact in facts_in(document))


def _one_line(text: str) -> str:
    line = scrub(well_formed(" ".join(text.split())))
    if not line:
        raise TauError(_("There is nothing to remember: the text is empty."))
    if len(line) > MAX_FACT_CHARS:
        raise TauError(
            _(
                "A fact holds at most {limit:,} characters. Split or shorten it.",
                limit=MAX_FACT_CHARS,
            )
        )
    return line


def _caution(origin: Origin) -> str:
    return _(" (after outside content was read, so check it)") if origin.outside else ""


def _find(which: str, document: str) -> Fact:
    """The one fact that has this id or holds these words."""
    wanted = fold(" ".join(which.split())).removeprefix("- ")
    if not wanted:
        raise TauError(_("Say which fact, by some of its words or by its id."))
    facts = facts_in(document)
    if re.fullmatch(f"#[0-9a-f]{{{ID_DIGITS}}}", wanted):
        found = [fact for fact in facts if fact.id == wanted]
    else:
        found = [f for f in facts if wanted in fold(f.text) or wanted == fold(f.in_context)]
    if not found:
        raise NotFoundError(
            _("No fact in {file} holds “{words}”.", file=FACTS_FILE, words=which[:100])
        )
    if len({fact.id for fact in found}) > 1:
        listed = [f"{fact.id} {fact.in_context[:200]}" for fact in found[:SHOWN_CANDIDATES]]
        raise TauError(
            "\n".join([_("{count} facts match. Name one by its id:", count=len(found)), *listed])
        )
    return found[0]
