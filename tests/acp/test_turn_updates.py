import pyromark
from hypothesis import given
from hypothesis import strategies as st

from channels.acp.content import fenced
from channels.acp.turn_updates import TurnUpdates, joined
from hub.events import Event, Replied
from tau_core.events import TextDelta, ThinkingDelta


def test_a_stored_reply_adds_what_was_not_streamed():
    turn = TurnUpdates()
    list(turn.show(Event(TextDelta("One, "))))
    [rest] = turn.show(Event(Replied("r", "One, two.", True, None)))
    assert rest.content.text == " two."


@given(st.text("`~\n <b>*[]()#"))
def test_fenced_text_is_one_code_block(text):
    html = pyromark.html(fenced(text))
    assert html.startswith("<pre><code>")
    assert html.endswith("</code></pre>\n")
    assert html.count("<") == 4


def test_a_backlog_is_joined_within_each_kind_and_turn():
    backlog = [(ThinkingDelta("hm"), "a"), (TextDelta("1"), "a"), (TextDelta("2"), "a")]
    backlog += [(TextDelta("3"), "b"), *((Replied(n, n, True, None), "b") for n in "34")]
    events = joined(Event(body, turn=turn) for body, turn in backlog)
    assert [event.body.text for event in events] == ["hm", "12", "3", "3", "4"]
