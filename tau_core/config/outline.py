"""Where the headers and assignments of a TOML text stand, which no parser tells."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tau_core.errors import ConfigError

MAX_DEPTH = 100

_QUOTED = r""""(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_KEY = rf"(?:[\w-]+|{_QUOTED})"
_DOTTED = rf"{_KEY}(?:\s*\.\s*{_KEY})*"
_HEADER_OR_KEY = re.compile(rf"\s*(?:\[+\s*(?P<table>{_DOTTED})\s*\]|{_DOTTED}\s*=)")
_MULTILINE = r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"{3,5}' r"|'''(?:[^']|'(?!''))*+'{3,5}"
_TOKEN = re.compile(rf"{_MULTILINE}|{_QUOTED}|#.*|[][{{}}\n]|\Z")


class Statement(NamedTuple):
    table: list[str]
    keys: list[str]  # none for a header
    first_line: int
    last_line: int
    span: slice  # of its whole lines


def outline(text: str) -> Iterator[Statement]:
    """``text`` is valid TOML."""
    table: list[str] = []
    line = 1
    for span in _logical_lines(text):
        last_line = line + text.count("\n", span.start, span.stop - 1)
        if found := _HEADER_OR_KEY.match(text[span]):
            keys = _split(found[0])
            if found["table"]:
                table, keys = keys, []
            yield Statement(table, keys, line, last_line, span)
        line = last_line + 1


def parse_key(dotted: str) -> list[str]:
    with suppress(tomllib.TOMLDecodeError):  # a bad escape
        if re.fullmatch(_DOTTED, dotted.strip()):
            if len(keys := _split(dotted)) > MAX_DEPTH:
                raise ConfigError(f"A key has at most {MAX_DEPTH} parts.")
            return keys
    raise ConfigError(f"{dotted!r} is no key. A key looks like budget.daily_usd.")


def _logical_lines(text: str) -> Iterator[slice]:
    """A line end inside a string or brackets does not count."""
    start = depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] in ("\n", "") and not depth:
            yield slice(start, token.end())
            start = token.end()


def _split(dotted: str) -> list[str]:
    keys = re.findall(_KEY, dotted)
    return [tomllib.loads(f"key = {key}")["key"] if key[0] in "\"'" else key for key in keys]
