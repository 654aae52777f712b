import pytest
from hypothesis import given
from hypothesis import strategies as st

from tau_core.errors import TauError
from tau_core.skills.arguments import expand, split_arguments

PLACEHOLDERS = {
    "$1": lambda a: "".join(a[:1]),
    "${2}": lambda a: "".join(a[1:2]),
    "$@": " ".join,
    "$ARGUMENTS": " ".join,
    "${1:-none $2}": lambda a: "".join(a[:1]) or "none $2",
    "${@:-all}": lambda a: " ".join(a) or "all",
    "${@:2}": lambda a: " ".join(a[1:]),
    "${@:2:1}": lambda a: " ".join(a[1:2]),
}
arguments = st.lists(st.sampled_from([*PLACEHOLDERS, r"\1", r"\g<0>"]) | st.text("aé '$1@{}\\"))


@given(st.lists(st.sampled_from(list(PLACEHOLDERS)), min_size=1), arguments)
def test_each_place_is_filled_once_and_an_argument_is_never_expanded(places, given):
    typed = " ".join(f'"{argument}"' for argument in given)
    assert expand("|".join(places), typed) == "|".join(PLACEHOLDERS[p](given) for p in places)


@given(st.text())
def test_splitting_loses_nothing_but_spaces_and_quotes(typed):
    def letters(text):
        return [c for c in text if not c.isspace() and c not in "\"'“”„‘’"]

    assert letters("".join(split_arguments(typed))) == letters(typed)


@pytest.mark.parametrize(
    ("template", "typed", "expected"),
    [
        ("$1|$2", "don't won't", "don't|won't"),
        ("$1|$2", "“New York” 'San José'", "New York|San José"),
        ("$1|$2", '"never closed', '"never|closed'),
        ("$1", r"C:\new\table", r"C:\new\table"),
        ("${10}|${11}", "a b c d e f g h i j", "j|"),
        ("$1, for $10, $2.50 or $1,000.", "a b c d e f g h i j", "a, for $10, $2.50 or $1,000."),
        ("$0 $HOME $ARGUMENTS_X ${x} $ $1", "a", "$0 $HOME $ARGUMENTS_X ${x} $ a"),
        ("Fix: $@", 'if x:\n    say("a")  "b"', 'Fix: if x:\n    say("a")  "b"'),
        ("Translate.", "good  morning", "Translate.\n\ngood  morning"),
        (r"Under \$100:", "a lamp", "Under $100:\n\na lamp"),
        (r"From \$5 to $100:", "a lamp", "From $5 to $100:\n\na lamp"),
        ("Translate.", "", "Translate."),
    ],
)
def test_arguments_as_people_type_them(template, typed, expected):
    assert expand(template, typed) == expected


def test_arguments_cannot_fill_the_memory():
    assert len(expand("$@" * 100, "x" * 100_000)) == 10_000_000
    with pytest.raises(TauError, match="over 10,000,000"):
        expand("$@" * 100_000, "x" * 100_000)
