import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub.programs import Program
from tau_core.errors import TauError
from tests.support.hub_process import run_tau


async def test_create_list_and_revoke_with_the_hub_down(home, tokens):
    made = await run_tau("token", "create", " Editor", "--scope", "Ask, notify", "--scope", "ask")
    token = made.out.strip()
    assert tokens.verify(token).program == Program("editor", frozenset({"ask", "notify"}))
    [stored] = (home / "data/tokens").iterdir()
    assert token[-64:] not in stored.read_text()
    assert stored.stat().st_mode & 0o777 == 0o600

    listed = await run_tau("token", "list")
    assert listed.out.splitlines()[1].split()[::2] == ["editor", "ask,notify"]
    assert (await run_tau("token", "revoke", "EDITOR")).code == 0
    assert tokens.verify(token) is None
    again = await run_tau("token", "revoke", "editor")
    assert (again.code, again.err.count("\n")) == (1, 1)
    assert "no token 'editor'" in again.err


@pytest.mark.parametrize(
    ("name", "scopes", "cause"),
    [
        ("taken", ["ask"], "already a token"),
        ("script", ["ask"], "your own token"),
        ("../up", ["ask"], "letters, digits"),
        ("x" * 41, ["ask"], "letters, digits"),
        ("new", ["approve"], "these scopes"),
        ("new", [], "these scopes"),
    ],
)
def test_a_bad_request_changes_nothing(tokens, name, scopes, cause):
    kept = tokens.create("taken", ["notify"])
    with pytest.raises(TauError, match=cause):
        tokens.create(name, scopes)
    assert tokens.names() == ["taken"]
    assert tokens.verify(kept)


def test_a_name_has_at_most_40_characters(tokens):
    assert tokens.verify(tokens.create("n" * 40, ["ask"]))
    with pytest.raises(TauError, match="up to 40"):
        tokens.create("n" * 41, ["ask"])


def test_replacing_ends_the_old_token(tokens):
    old = tokens.create("a_b", ["ask"])
    assert tokens.verify(tokens.create("a_b", ["ask"], replace=True))
    assert tokens.verify(old) is None


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff", b'{"scopes": 1}'])
async def test_a_damaged_token_admits_nobody_and_spares_the_others(home, tokens, content):
    damaged, sound = tokens.create("damaged", ["ask"]), tokens.create("sound", ["ask"])
    (home / "data/tokens/damaged.token").write_bytes(content)
    assert tokens.verify(damaged) is None
    assert tokens.verify(sound)
    listed = await run_tau("token", "list", "--json")
    assert [found["name"] for found in json.loads(listed.out)] == ["sound"]
    assert "'damaged' is damaged" in listed.err


def test_no_altered_token_is_accepted(tokens):
    token = tokens.create("a", ["ask"])
    tokens.create("b", ["ask"])

    @given(st.integers(0, len(token)), st.integers(0, 3), st.text(max_size=3) | st.just("b"))
    def check(at, dropped, added):
        altered = token[:at] + added + token[at + dropped :]
        assert bool(tokens.verify(altered)) == (altered == token)

    check()
