"""Tell Markdown's escapes from the backslashes of paths, patterns and TeX."""

import re

_BACKSLASH = re.compile(
    rb"(?P<escape>(?:^[ >]*(?:\d+(?=\\[.)])|(?=\\[-+>]))\\."  # else a list or a quote would start
    rb"|(?<![:.%\xaf])\\_"  # not C:\_a, ..\_a, %TEMP%\_a or a shrug
    rb"|(?<!:)\\(?:\*(?!\.\w)|[`~#<>]|\$(?=\d))))"
    rb"|`[^`]*`|(?P<other>\\(?!\|))"
)


def escaped_marks(source: bytes) -> set[int]:
    """Their places. One backslash that is no escape casts doubt on all in its line."""
    places: set[int] = set()
    for line in re.finditer(rb".+", source):
        found = list(_BACKSLASH.finditer(line[0]))
        if not any(one["other"] for one in found):
            places.update(line.start() + one.end() - 1 for one in found if one["escape"])
    return places
