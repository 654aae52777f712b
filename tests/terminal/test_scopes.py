import json

from channels.terminal.consent import Answer, read_answer

ON_HOST = f"use bash {json.dumps({'command': 'uname', 'host': True})}"


def test_a_wider_answer_counts_only_where_it_is_offered():
    assert read_answer("A", ["once", "always"]) == Answer(True, "always")
    assert read_answer("r", ["once", "always"]) is None
    assert read_answer("Evet.", ["once"]) == Answer(True, "once")


async def test_the_prompt_offers_the_wider_answers(hub, window):
    window.type(f"{ON_HOST}\r")
    await window.shows("Approve? [y/n, r = for this request, a = always]")
    window.type("a\r")
    await window.shows("Approved from now on (terminal).")
