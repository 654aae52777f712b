import random

import pytest

from tau_core.codes import digits_in, gives_away

PRIVATE = """IBAN: TR33 0006 1005 1978 6457 8413 26. Phone +90 (532) 555-01-47, PIN 4821.
Lives at 221B Baker Street, and at Bağdat Caddesi No: 45. Mail: ada.l@post.example
Booking X7KQPL. The wifi password is correcthorse. Born in 1985. Likes python3 and tea.
Diary: https://cloud.example/s/QkzmWx"""


@pytest.mark.parametrize(
    "query",
    [
        *["TR330006100519786457841326", "tr33-0006-1005", "bank 6457", "64 cats 57 dogs"],
        *["six four five seven", "altı dört beş yedi", "６４５７", "٦٤٥٧", "%36%34%35%37"],
        *["64\u200b57", "5325550147", "who is 555 01 47", "4821", "x7kqpl", "X 7 K Q P L"],
        *["ADA.L@post.example", "ada l at post dot example", "correct horse", "bakerstreet"],
        *["baker 221b", "BAGDAT CADDESİ", "Caddesi 45", "cloud.example/s/qkzmwx"],
    ],
)
def test_any_spelling_gives_a_code_away(query):
    assert gives_away(query, PRIVATE, known="")


@pytest.mark.parametrize(
    "query",
    ["green tea", "python3 asyncio", "films of 1985", "RFC 9110", "top 45 books", "baker near me"],
)
def test_plain_words_years_and_other_numbers_give_nothing_away(query):
    assert not gives_away(query, PRIVATE, known="")


def test_what_the_owner_typed_is_no_secret_but_the_rest_is():
    known = "find TR33 0006 1005, near 221b baker street"
    assert not gives_away("tr3300061005 221B Baker Street", PRIVATE, known)
    assert gives_away("TR33 0006 1005 1978 6457", PRIVATE, known)


def test_a_number_is_found_however_it_is_cut_into_words_and_searches():
    chance = random.Random(13)
    for _ in range(200):
        number = "".join(chance.choices("0123456789", k=chance.randint(6, 24)))
        parts = (digit + chance.choice(["", " ", "-", " and ", "|"]) for digit in number)
        before, found = "", False
        for query in "".join(parts).split("|"):
            found |= gives_away(query, f"account {number}.", "", before)
            before += digits_in(query)
        assert found, number


@pytest.mark.parametrize("name", ["Formula 1", "Windows 11", "Python 3.12", "March 14"])
def test_a_name_with_a_number_is_no_address(name):
    assert not gives_away(f"{name} news", f"- Lives in Berlin.\n- Asked about {name}.", known="")


@pytest.mark.parametrize(
    "fact",
    ["Lives at Damrak 12.", "## Address\n\nDamrak 12", "Damrak 12, 1012 LG", "Evi: Damrak No: 12"],
)
def test_a_house_is_known_by_the_words_around_it(fact):
    assert gives_away("cafe near damrak 12", fact, known="")
