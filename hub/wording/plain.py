"""Keep other people's text from acting on the terminal."""

import re

# Controls but tab and newline, marks that reorder or break a line, and halves of surrogate pairs.
_ACTIVE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Spell out each character that a terminal would obey, so that none is hidden either."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def blanked(text: str) -> str:
    """One line, with a space in place of each character that cannot be printed."""
    return "".join(char if char.isprintable() else " " for char in text)
