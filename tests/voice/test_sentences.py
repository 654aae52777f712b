import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.voice.sentences import MAX_SENTENCE_CHARS, SentenceStream, sentences_of

FRAGMENTS = [
    *"`*_#>|[]()\n .!,。a1",
    "```",
    "~~~",
    "\r\n",
    "Dr.",
    "word ",
    "https://x.test/a",
    "😀",
]
markdown = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=60).map("".join)
words = st.lists(st.text("abcçğж", min_size=1, max_size=12), min_size=1, max_size=90)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello there. How are you?", ["Hello there.", "How are you?"]),
        ("42.", ["42."]),
        (
            "Yes, the first clause comes early, as you see. Later ones are left whole, like this.",
            [
                "Yes, the first clause comes early,",
                "as you see.",
                "Later ones are left whole, like this.",
            ],
        ),
        ("Dr. Oz paid $3.50, e.g. in coins. Fine!", ["Dr. Oz paid $3.50, e.g. in coins.", "Fine!"]),
        ("# Plan\n- **Buy** _milk_\n- [x] Call\n1. Rest", ["Plan", "Buy milk", "Call", "1. Rest"]),
        ("**Stop.** Now ~~go~~.", ["Stop.", "Now go."]),
        ("Run:\r\n```sh\r\nrm x. y\r\n```\r\nDone.", ["Run:", "Done."]),
        ("````\n```\ninner\n```\n````\nOut", ["Out"]),
        ("```one line```\nAfter", ["After"]),
        ("Look:\n```\nnever closed", ["Look:"]),
        ("Edit `tau.toml` with `sed -i 's/a. b//'`.", ["Edit tau.toml with."]),
        ("See [the page](https://x.test/a_(b)) or https://x.test/?q=1.", ["See the page or."]),
        ("Go to www.x.test, <https://x.test> ![a cat](c.png)", ["Go to, a cat"]),
        ("| a | b |\n|---|:-:|\n| 1 | 2 |\n\n---", ["a, b", "1, 2"]),
        ("> It is -3 °C 🥶<br>and 2*3 &lt; 7 in C#", ["It is -3 °C and 2 × 3 < 7 in C#"]),
        ("你好。再见！", ["你好。", "再见！"]),
        ("👍", []),
    ],
)
def test_what_is_read_out(text, expected):
    assert sentences_of(text) == expected


def test_a_sentence_is_given_as_soon_as_it_has_ended():
    stream = SentenceStream()
    assert stream.feed("It costs 3.") == []
    assert stream.feed("50 now. And") == ["It costs 3.50 now."]
    assert stream.feed("\n```\nopen") == ["And"]
    assert stream.finish() == []
    assert stream.feed("Next reply. ") == ["Next reply."]


@given(markdown, st.lists(st.integers(0, 200)))
def test_where_the_stream_is_cut_makes_no_difference(text, cuts):
    stream, edges = SentenceStream(), [0, *sorted(cuts), None]
    streamed = [s for start, end in itertools.pairwise(edges) for s in stream.feed(text[start:end])]
    assert streamed + stream.finish() == sentences_of(text)


@given(markdown)
def test_every_sentence_is_short_and_free_of_markup(text):
    for sentence in sentences_of(text):
        assert 0 < len(sentence) <= MAX_SENTENCE_CHARS
        assert not set(sentence) & set("`*_|[]\n")
        assert "x.test" not in sentence or " https://" not in f" {sentence}"


@given(words, st.sampled_from([" ", ". ", ", ", "\n", "\n- ", "** **"]))
def test_no_word_of_prose_is_lost(words, glue):
    spoken = " ".join(sentences_of(glue.join(words)))
    assert spoken.replace(".", "").replace(",", "").split() == words


@given(markdown.filter(lambda code: "````" not in code))
def test_nothing_in_a_block_of_code_is_read(code):
    assert sentences_of(f"Before\n````py\n{code}\n````\nAfter") == ["Before", "After"]


def test_a_character_reference_of_any_length_is_silent():
    assert sentences_of(f"One &#{'9' * 5000}; two") == ["One two"]
