import re
import unicodedata

from hypothesis import given
from hypothesis import strategies as st
from prompt_toolkit.utils import get_cwidth

from channels.terminal.typeset import Block, shorten, typeset, typeset_end
from channels.terminal.view import ChatView
from hub.events import Done, Event
from hub.wording.plain import plain
from tau_core.events import ThinkingDelta

texts = st.text(st.sampled_from("ab 界🙂\n\t\r\x1b\x9b*`#-|\u202e") | st.characters(), max_size=200)
widths = st.integers(8, 60)


def rows(block, width):
    return ["".join(text for _, text in row) for row in typeset(block, width)]


@given(texts, widths, st.sampled_from(["user", "reply", "tool", "error", "question"]))
def test_no_control_character_gets_through(text, width, kind):
    shown = "".join(rows(Block(kind, text, label=text), width))
    assert not {unicodedata.category(character) for character in shown} & {"Cc", "Cs"}
    assert "\u202e" not in shown


@given(texts, widths)
def test_a_question_fits_and_loses_nothing(text, width):
    shown = rows(Block("question", text), width)
    assert all(get_cwidth(row) <= width for row in shown)
    assert "".join(row[2:] for row in shown) == plain(text).expandtabs(4).replace("\n", "")


@given(texts, widths)
def test_what_is_redrawn_fits(text, width):
    assert get_cwidth(shorten(text, width)) <= width
    end = typeset_end(text, width, 3)
    assert len(end) <= 3
    assert all(sum(get_cwidth(piece) for _, piece in row) <= width for row in end)


@given(st.lists(st.sampled_from([*"ab界 \n\t*`#-|>~", "**", "```", "1. "])).map("".join), widths)
def test_a_reply_loses_only_marks_and_spaces(text, width):
    shown = "".join(rows(Block("reply", text), width))
    assert re.sub(r"[\s*`#]", "", shown) == re.sub(r"[\s*`#]", "", text)


def test_a_fence_inside_a_code_block_is_code():
    reply = "````md\n```sh\n# one\n```\n~~~\n# two\n````\n# three"
    assert rows(Block("reply", reply), 16) == reply.replace("# three", "three").split("\n")
    assert typeset_end("````\n```\n" + "# x\n" * 500, 20, 1) == [[("class:code", "# x")]]


def test_prose_wraps_between_words_and_code_is_left_alone():
    reply = "# Plan\n- take **two words**, then `x`\n2**3 and 4**5\n"
    reply += "```\n# a  **long** line of code\n```"
    assert rows(Block("reply", reply), 16) == [
        "Plan",
        "- take two ",
        "  words, then x",
        "2**3 and 4**5",
        "```",
        "# a  **long** line of code",
        "```",
    ]


def test_the_end_of_a_long_reply_knows_that_it_is_code():
    assert typeset_end("```\n" + "# x\n" * 500, 20, 2) == [[("class:code", "# x")]] * 2


def test_thinking_is_a_state_and_leaves_no_trace():
    view = ChatView("window")
    for text in ("First this. Then", " that"):
        view.follow(Event(ThinkingDelta(text), turn="t"))
    assert view.activity == "Thinking: Then that"
    view.follow(Event(Done(["t"], "answered", ""), turn="t"))
    assert (view.activity, view.blocks) == ("", [])
