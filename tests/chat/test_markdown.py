import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels.telegram.chats import LIMITS
from hub.channel import File, Outcome, Question, Reply
from hub.chat.parts import Splitter
from hub.chat.styled import Span, split, units
from tests.support.telegram_rules import UNSEEN, check_message, check_text

FAMILY = "👩‍👩‍👧"
FRAGMENTS = [
    *("*", "**", "_", "__", "~", "~~", "`", "```", "```py\n", "~~~", "|", "||", "|-|-|\n", "\\"),
    *("# ", "> ", "- ", "- [x] ", "1. ", "7) ", "---", "===", "\n", "\n\n", "\r\n", " ", "    "),
    *("[", "]", "](", "![", "(", ")", "]: ", "http://e.x/q", ' "title"', "<", ">", "<div>", "\t"),
    *("<!--", "&amp;", "$", "word", "şu", "日本", "🙂", FAMILY, "3", "\ud83d", "|a|b|\n|-|-|\n"),
    *("\u200b", "\x00", "\r", "\xa0", "[t](http://host)", "<https://e.x>", "[^1]", "&#0;"),
    *("$$", "\\(", "\\)", "\\[", "\\]", "^", "。", "**。**", "<br>", "|wide" * 9 + "|"),
]
markdown_like = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join)
splitter = Splitter(LIMITS)
parts_of, messages_of = splitter.parts_of, splitter.messages_of


def rendered(markdown):
    return parts_of(Reply(markdown, markdown=True))


def styles(part):
    data = part["text"].encode("utf-16-le")
    return [
        (e["type"], data[2 * e["offset"] : 2 * (e["offset"] + e["length"])].decode("utf-16-le"))
        for e in part["entities"]
    ]


def inked(text):
    return "".join(c for c in text if ord(c) not in UNSEEN)


@pytest.mark.parametrize(
    ("markdown", "text", "expected"),
    [
        (
            "🙂 **b** *i* ~~s~~",
            "🙂 b i s",
            [("bold", "b"), ("italic", "i"), ("strikethrough", "s")],
        ),
        ("# Title\nsee `a<b`", "Title\n\nsee a<b", [("bold", "Title"), ("code", "a<b")]),
        ("x\n```py\n  a\n\nb\n```\ny", "x\n\n  a\n\nb\n\ny", [("pre", "  a\n\nb")]),
        ("> a\n> > b", "a\n\nb", [("blockquote", "a\n\nb")]),
        ("- a\n  - [x] b\n\n3. c\n5. d", "• a\n   • ☑ b\n\n3. c\n5. d", []),
        ('[t](https://e.x "why")', "t (why)", [("text_link", "t")]),
        ("|a|bb|\n|-|-|\n|**cc**|d|e|", t := "a  | bb\n---+---\ncc | d  | e", [("pre", t)]),
        ("*a*\n\n[1]: https://e.x", "a\n\n[1]: https://e.x", [("italic", "a")]),
    ],
)
def test_markup_becomes_entities(markdown, text, expected):
    [part] = rendered(markdown)
    assert (part["text"], styles(part)) == (text, expected)


@pytest.mark.parametrize(
    "text",
    [
        "List<int> and <b>bold</b> and &lt;",
        "<div>\nblock\n</div>",
        "a || b || c",
        "$5 and $x$ and ~5 to ~10",
        "2*3*4, 2**8 and 3**2, 2 * 3",
        "__init__.py and snake_case_name",
        "delete *.pyc and tmp*",
        "*unclosed and _dangling",
        "handlers[0](event) and [app](tg://resolve?domain=x)",
        "a<b & c_d",
        "[app](http://localhost:3000/a.b) and [it](https://trusted.example@e.x)",
        "make \\\nall",
        "```",
    ],
)
def test_what_only_looks_like_markup_stays_as_written(text):
    [part] = rendered(f"{text}\n\n`end`" if text != "```" else text)
    assert part["text"].removesuffix("\n\nend") == text


def sample(name):
    [part] = rendered((Path(__file__).parent / "replies" / name).read_text())
    return part


def test_every_backslash_arrives():
    assert sample("backslash.txt")["text"] == r"Saved to C:\Users\ada\_notes\.cache and \\nas\share"


@given(st.lists(st.sampled_from([*"\\\\\\*_.#>-`$()a ", "**"]), max_size=20).map("".join))
def test_no_backslash_is_lost_in_a_line_with_a_path(marks):
    shown = "".join(part["text"] for part in rendered(rf"C:\a {marks}"))
    assert shown.count("\\") == 1 + marks.count("\\")


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        (r"snake\_case, 2 \* 3, \*\*not bold\*\*", "snake_case, 2 * 3, **not bold**"),
        (r"**a\_b** costs \$5, \~3 in C\#", "a_b costs $5, ~3 in C#"),
        ("1986\\. A year\n\\- no list\nC:\\_a", "1986. A year\n- no list\nC:\\_a"),
        (r"`\n` ends my\_line", r"\n ends my_line"),
    ],
)
def test_a_plain_escape_reads_as_meant(markdown, text):
    assert rendered(markdown)[0]["text"] == text


@pytest.mark.parametrize(
    "text",
    [
        r"C:\My Files\_notes",
        r"del logs\*.txt",
        r"cd ..\_build",
        r"%TEMP%\_cache",
        r"match \d+\* or a\.b",
        r"grep 'a\|b'",
        r"echo \$HOME",
        r"¯\_(ツ)_/¯",
    ],
)
def test_paths_and_patterns_keep_their_backslashes(text):
    assert rendered(text)[0]["text"].count("\\") == text.count("\\")


def test_maths_arrives_whole_as_code():
    assert styles(sample("latex.txt")) == [
        ("code", r"$\rightarrow$"),
        ("code", r"\(\pi r^2\)"),
        ("code", r"$$\begin{pmatrix}1 & 2 \\ 3 & 4\end{pmatrix}$$"),
    ]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("\\[\na *b* c\n- d\n\\]", [("code", "\\[\na *b* c\n- d\n\\]")]),
        ("**so $x^2$**", [("bold", "so $x^2$"), ("code", "$x^2$")]),
        ("`$a_1$` and\n```\n$$b$$ 。**请\n```", [("code", "$a_1$"), ("pre", "$$b$$ 。**请")]),
        ("$5 for _one_, $6 for two, $HOME/a_b:$PATH", [("italic", "one")]),
        ("请**「带伞」**吧，**注意**。", [("bold", "「带伞」"), ("bold", "注意")]),
        ("**50%**를 ~~旧。~~新", [("bold", "50%"), ("strikethrough", "旧。")]),
    ],
)
def test_maths_and_cjk_marks_are_told_from_their_lookalikes(markdown, expected):
    [part] = rendered(markdown)
    assert styles(part) == expected


def test_bold_may_end_in_cjk_punctuation():
    part = sample("cjk-bold.txt")
    assert (part["text"], styles(part)) == ("注意：请带伞。", [("bold", "注意：")])


def test_columns_line_up_by_display_width():
    table = "名前       | n\n-----------+--\n東京タワー | 1\nabc        | 2"
    assert styles(sample("table-cjk.txt")) == [("pre", table)]


def test_a_table_too_wide_for_a_phone_is_a_list_whose_links_work():
    part = sample("table-wide.txt")
    assert part["text"] == (
        "Hotel: Harbour Inn\n"
        "Notes: Quiet rooms at the back, breakfast included until half past ten\nNo lift\n"
        "Link: book\n\nHotel: Old Mill\nNotes: Dogs welcome\nLink: book"
    )
    links = [entity["url"] for entity in part["entities"] if "url" in entity]
    assert links == ["https://example.com/harbour", "https://example.com/mill"]


def test_a_long_heading_is_not_repeated_in_full():
    parts = messages_of(f"|{'h' * 3000}|\n|-|\n" + "|b|\n" * 1000, markdown=True)
    assert sum(len(part["text"]) for part in parts) < 60_000


@settings(max_examples=1500)
@given(markdown_like)
def test_no_letter_is_lost_and_every_part_is_accepted(markdown):
    kept = Counter()
    for part in rendered(markdown):
        check_message(part["text"], part["entities"])
        hidden = [entity.get("url", "") + entity.get("language", "") for entity in part["entities"]]
        kept.update(part["text"] + "".join(hidden))
    written = Counter(re.sub(r"\[x\]|<br>", "", markdown))
    assert not [c for c in written - kept if c.isalnum() or c in "🙂$"]


@given(st.text("ab \n.🙂\u200d\u0301", max_size=300), st.integers(2, 40), st.data())
def test_splitting_keeps_each_character_and_its_style(text, limit, data):
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, len(text)))
    parts = list(split(text, [Span("bold", start, end)] if start < end else [], limit, 100))
    for part in parts:
        check_text(part["text"], part["entities"], limit)
    assert inked("".join(part["text"] for part in parts)) == inked(text)
    assert inked("".join(s for part in parts for _, s in styles(part))) == inked(text[start:end])


def test_cuts_fall_between_paragraphs_then_words_and_never_inside_an_emoji():
    paragraphs = parts_of(Reply("one two\nthree four.\n\n" * 500))
    assert all(part["text"].endswith("four.\n\n") for part in paragraphs)
    assert all(part["text"].endswith("word ") for part in parts_of(Reply("word " * 2000)))
    assert not any(p["text"].replace(FAMILY, "") for p in parts_of(Reply("" + FAMILY * 1500)))


def test_a_code_block_that_fits_in_one_message_is_not_cut():
    code = "line\n\n" * 400 + "end"
    first, second = rendered("word " * 600 + f"\n```\n{code}\n```")
    assert (styles(first), styles(second)) == ([], [("pre", code)])


def test_many_entities_are_spread_over_parts():
    parts = rendered("**b** " * 350)
    assert [len(part["entities"]) for part in parts] == [100, 100, 100, 50]


@pytest.mark.parametrize("opening", ["> ", "- ", "**a *b ", "[", "|a"])
def test_deep_nesting_is_no_trouble(opening):
    parts = messages_of(opening * 5000 + "core", markdown=True)
    assert "core" in parts[-1]["text"]
    assert sum(len(part["text"]) for part in parts) < 200_000


def test_a_wide_table_of_missing_cells_stays_as_written():
    table = "|a" * 500 + "|\n" + "|-" * 500 + "|" + "\nb" * 600
    [part] = rendered(table)
    assert part["text"] == table


def test_a_part_that_shows_nothing_is_left_out():
    parts = parts_of(Reply("first" + "\u200b\u2800\x00" * 3000 + "last"))
    assert [inked(part["text"]) for part in parts] == ["first", "last"]


@pytest.mark.parametrize("text", ["word " * 9000, "`a` " * 1100], ids=["long", "many styles"])
def test_what_would_flood_the_chat_goes_as_its_opening_and_a_file(text):
    opening, file = rendered(text)
    assert opening["text"].startswith(("word word", "a a"))
    assert (file["name"], file["document"]) == ("reply.md", text)
    assert parts_of(File("/copy", "a.txt", text * 10))[-1]["name"] == "reply.txt"


def test_up_to_the_limit_a_reply_stays_in_messages_and_a_question_always_does():
    assert len(parts_of(Reply("x" * 4096 * LIMITS.messages))) == LIMITS.messages
    assert "".join(part["text"] for part in parts_of(Question("id", "x" * 99_000))) == "x" * 99_000


def test_plain_text_still_shows_where_links_led():
    [part] = rendered("see [this](https://e.x/a)")
    assert splitter.without_entities(part) == [{"text": "see this\nhttps://e.x/a", "entities": []}]


def test_a_question_is_literal_and_leaves_room_for_its_outcome():
    question = Question("id", "**rm** `-rf` 🙂" * 900)
    *first, last = parts_of(question)
    assert "".join(part["text"] for part in [*first, last]) == question.text
    assert ["buttons" in part for part in [*first, last]] == [False] * len(first) + [True]
    assert splitter.without_entities(last) == [last | {"entities": []}]
    [edit] = parts_of(Outcome(question, "Approved. " * 100, "7"))
    assert edit["text"].startswith(last["text"] + "\n\nApproved.")
    assert units(edit["text"]) <= 4096


def test_a_long_caption_follows_its_file():
    file, caption = parts_of(File("/copy", "a.txt", "🙂" * 513))
    assert (file["caption"], caption["text"]) == ("", "🙂" * 513)


def test_a_receipt_makes_no_sound_and_holds_nothing_to_tap():
    [part] = parts_of(Reply("Saved “see e.x, /new”. /undo 1a", quiet=True))
    assert part["silent"]
    assert styles(part) == [("code", "“see e.x, /new”"), ("code", "/undo 1a")]
