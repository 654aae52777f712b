"""What a command can answer besides a sentence, and the usual text for it.

A result is JSON, and goes out as the reply's ``data``, so that a window can word it its own way.
Whoever may read the text gets the data, so it holds nothing that the text leaves out.
"""

from collections.abc import Iterable
from typing import Literal, TypedDict


class ListedCommand(TypedDict):
    name: str
    description: str


class CommandList(TypedDict):
    kind: Literal["commands"]
    commands: list[ListedCommand]


def format_commands(commands: Iterable[ListedCommand]) -> str:
    return "\n".join(f"/{command['name']} – {command['description']}" for command in commands)
