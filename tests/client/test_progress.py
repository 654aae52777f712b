import pytest

from hub.events import Disconnected, Done, Event, Replied, Waiting
from hub.events.progress import Progress
from tau_core.events import ModelRetry, ModelStart, TextDelta, ToolEnd, ToolStart


def writing(*pieces):
    progress = Progress()
    for body in (ModelStart("m"), *map(TextDelta, pieces)):
        progress.follow(Event(body, turn="t"))
    return progress


@pytest.mark.parametrize(
    "ending",
    [
        ModelRetry("cut", 1),
        Waiting(["t"], "away"),
        Replied("r", "One, two.", True, None),
        Done(["t"], "stopped", ""),
    ],
)
def test_what_ends_a_draft_gives_it_back(ending):
    progress = writing("One, ")
    assert progress.draft == "One, "
    progress.add(TextDelta("two."))
    assert (progress.add(ending), progress.draft) == ("One, two.", "")
    progress.add(TextDelta("Anew"))
    assert progress.draft == "Anew"


def test_a_command_that_overtakes_the_turn_leaves_its_draft_but_a_gap_does_not():
    progress = writing("One")
    progress.follow(Event(Done(["command"], "answered", ""), turn="command"))
    assert (progress.turn, progress.phase, progress.draft) == ("t", "writing", "One")
    progress.follow(Event(Disconnected()))
    assert (progress.phase, progress.draft) == ("idle", "")


def test_calls_are_listed_while_they_run():
    progress = Progress()
    for body in (ToolStart("a", "ls", {}), ToolStart("b", "ls", {}), ToolEnd("a", "ls", False, "")):
        progress.add(body)
    assert (progress.phase, [*progress.calls]) == ("using_tools", ["b"])
