import codecs
import difflib
import json
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from tau_core.config.editing import set_secret, set_value
from tau_core.config.env import read_env_file, with_variable
from tau_core.config.outline import MAX_DEPTH, outline, parse_key
from tau_core.config.rewriting import format_key, with_value
from tau_core.config.source import Source
from tau_core.errors import ConfigError
from tau_core.home import Home

TEXT = """\
# My settings
[models.roles.brain]
model_id   = 'old'   # the cheap one
options = { temperature = 0.7 }

[budget]
# daily_usd = 5.0

# About the plug-in
[component.mine]
token = "${TOKEN}"
names = [
  "a",  # first
]

[models.roles.fast]
provider = "fake"
"""


@pytest.fixture
def file(home):
    (home / "tau.toml").write_text(TEXT)
    return home / "tau.toml"


def changes(before, after):
    lines = difflib.ndiff(before.splitlines(), after.splitlines())
    return [line for line in lines if line[0] in "+-"]


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    ("key", "value", "old", "new"),
    [
        ("models.roles.brain.model_id", "4", b"'old'", b'"4"'),
        ("models.roles.brain.options.temperature", "1", b"0.7", b"1"),
        ("budget.daily_usd", "2.5", b"5.0\n", b"5.0\ndaily_usd = 2.5\n"),
        ("models.roles.fast.model_id", "x", b'"fake"\n', b'"fake"\nmodel_id = "x"\n'),
        ("ui.language", "tr", b'"fake"\n', b'"fake"\n\n[ui]\nlanguage = "tr"\n'),
        ("component.mine.names", '["b"]', b'[\n  "a",  # first\n]', b'["b"]'),
    ],
)
def test_nothing_else_changes(tau, file, monkeypatch, mark, line_end, key, value, old, new):
    monkeypatch.setenv("TOKEN", "canary-canary")
    file.write_bytes(mark + TEXT.encode().replace(b"\n", line_end))
    file.chmod(0o640)
    tau("config", "set", key, value)
    assert file.read_bytes() == mark + TEXT.encode().replace(old, new).replace(b"\n", line_end)
    assert file.stat().st_mode & 0o777 == 0o640


def test_a_link_stays_a_link(tau, file, tmp_path):
    real = file.rename(tmp_path / "dotfiles.toml")
    file.symlink_to(real)
    tau("config", "set", "budget.daily_usd", "1")
    assert file.is_symlink()
    assert changes(TEXT, real.read_text()) == ["+ daily_usd = 1"]


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("budget.daily_ust", "1", "Did you mean 'daily_usd'?"),
        ("budgte.daily_usd", "1", "Did you mean 'budget'?"),
        ("budget.daily_usd", "-1", "greater than or equal to 0"),
        ("budget.daily_usd", "false", "expected a number"),
        ("budget..x", "1", "is no key"),
        ("models.roles.brain.model_id.x", "1", "is a value, not a table"),
        ("component.telegram.allowed_users", '["me"]', "allowed_users"),
        ("component.shell.pass_en", "[]", "Did you mean 'pass_env'?"),
        ("component.mine.api_key", "hunter2", "secret"),
        ("component.mine.headers", '{ Authorization = "hunter2" }', "secret"),
        ("component.mine.url", "https://me:hunter2@example.com", "secret"),
        ("models.roles.brain.model_id", "hunter2-from-env", "secret"),
        ("models.roles.brain.model_id", "sk-hunter2" + "x" * 30, "secret"),
        ("models.roles.brain.model_id", "\udcff", "UTF-8"),
    ],
)
def test_a_bad_value_is_refused_by_cause(tau, file, key, value, cause):
    file.with_name(".env").write_text("SOME_TOKEN=hunter2-from-env")
    said = tau("config", "set", key, value, status=1)
    assert cause in said
    assert "hunter2" not in said
    assert file.read_text() == TEXT


def test_a_mistyped_component_is_pointed_out(tau):
    assert "Did you mean 'telegram'?" in tau("config", "set", "component.telegran.poll_s", "5")


def test_get_gives_what_is_in_force(tau, file):
    assert tau("config", "get", "budget.daily_usd") == "5.0\n"
    assert tau("config", "get", "models.roles.brain.model_id") == "old\n"
    assert json.loads(tau("config", "get", "component.mine.names", "--json")) == ["a"]
    assert tomllib.loads(tau("config", "get"))["hub"]["control_port"] == 7877
    assert "Did you mean 'daily_usd'?" in tau("config", "get", "budget.daily", status=1)


def test_edit_saves_only_what_is_valid(tau, file, monkeypatch):
    monkeypatch.setenv("VISUAL", """sh -c 'echo oops >> "$0"'""")
    said = tau("config", "edit", status=1)
    assert file.read_text() == TEXT
    assert Path(said.split()[-1].rstrip(".")).read_text() == TEXT + "oops\n"

    monkeypatch.setenv("VISUAL", "sed -i.old 's/^oops/# mended/'")
    assert "Carrying on" in tau("config", "edit")
    assert file.read_text() == TEXT + "# mended\n"


def test_a_refused_edit_does_not_undo_a_later_change(tau, file, monkeypatch):
    monkeypatch.setenv("VISUAL", """sh -c 'echo oops >> "$0"'""")
    tau("config", "edit", status=1)
    file.write_text("# later\n")
    monkeypatch.setenv("VISUAL", "true")
    assert "Nothing has changed" in tau("config", "edit")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "KEY=new\n"),
        ("A=1\r\nB=2", "A=1\r\nB=2\r\nKEY=new\r\n"),
        ("\ufeff# mine\r\n\r\nkey=\r\nA=1\r\n", "\ufeff# mine\r\n\r\nkey=new\r\nA=1\r\n"),
        ("KEY=a\nexport KEY='b # c'  # note\n", "KEY=a\nexport KEY=new  # note\n"),
        ("KEY=  # paste it here\n", "KEY=new  # paste it here\n"),
    ],
)
def test_a_secret_is_set_in_place(home, before, after):
    (home / ".env").write_bytes(before.encode())
    set_secret(Home(home), "KEY", " new\n")
    with pytest.raises(ConfigError, match="no key has"):
        set_secret(Home(home), "KEY", "a\nOTHER=b")
    assert (home / ".env").read_bytes().decode() == after
    assert (home / ".env").stat().st_mode & 0o777 == 0o600


def test_writers_do_not_undo_each_other(home):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda n: set_value(Home(home), f"component.mine.k{n}", n), range(8)))
    assert len(tomllib.loads((home / "tau.toml").read_text())["component"]["mine"]) == 8


names = st.sampled_from(["a", "b", "c.d", "e f"])
leaves = st.integers() | st.booleans() | st.text(max_size=8) | st.lists(st.integers(), max_size=2)
tables = st.recursive(
    st.dictionaries(names, leaves),
    lambda inner: st.dictionaries(names, inner | leaves),
    max_leaves=4,
)


@given(tables, st.lists(names, max_size=2), leaves, st.booleans(), st.booleans())
def test_any_key_can_be_set_in_any_layout(data, path, value, multiline, finished):
    table = data
    for name in path:
        if not isinstance(table := table.get(name, {}), dict):
            return
    text = tomli_w.dumps(data, multiline_strings=multiline)
    text = text if finished else text.rstrip("\n")
    for wanted in (value, "changed"):
        text = with_value(Source(Path("t"), text), [*path, "z"], wanted)
        assert reduce(dict.get, [*path, "z"], tomllib.loads(text)) == wanted


@given(st.lists(st.text(max_size=4), min_size=1, max_size=3))
def test_any_key_is_read_as_it_is_spelt(keys):
    assert parse_key(format_key(keys)) == keys


@given(st.lists(st.sampled_from(["a = 1\n", "[b]\n", "#", "[", "{", "'", '"', "\\"])).map("".join))
def test_what_a_value_holds_is_no_part_of_the_outline(words):
    text = tomli_w.dumps({"x": words, "y": [words] * 30, "z": 1}, multiline_strings=True)
    statements = list(outline(text))
    assert [each.keys for each in statements] == [["x"], ["y"], ["z"]]
    assert "".join(text[each.span] for each in statements) == text
    assert statements[-1].first_line == text.count("\n")


def test_nesting_has_a_limit(tau, file):
    deepest = "component.mine" + ".a" * (MAX_DEPTH - 2)
    tau("config", "set", deepest, "1")
    assert "at most" in tau("config", "set", f"{deepest}.a", "1", status=1)
    file.write_text(f"{deepest}{'.a' * 1000} = 1")
    assert "nested too deeply" in tau("config", "get", status=1)


@given(st.lists(st.sampled_from(["A=", "a=", "B=", "export ", *"x #'\"\\\n", "\r\n"])).map("".join))
def test_setting_a_variable_changes_no_other(tmp_path_factory, text):
    (file := tmp_path_factory.getbasetemp() / "any.env").write_bytes(text.encode())
    try:
        before = read_env_file(file)
    except ConfigError:
        return
    file.write_bytes(with_variable(text, "A", "new").encode())
    assert read_env_file(file) == before | {"A": "new"}
