import pytest
from hypothesis import given
from hypothesis import strategies as st
from tomli_w import dumps

from hub.evals import tasks
from hub.evals.tasks import parse_tasks, read_source
from tau_core.config.source import Source
from tau_core.errors import ConfigError

HEAD = '[tasks.one]\nprompt = "Go."\n'
CHECK = '\nreply.contains = "x"'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no tasks"),
        ('[task.one]\nprompt = "Go."', "line 1: unknown key 'task'. Did you mean 'tasks'?"),
        ('[[tasks]]\nprompt = "Go."', "tasks: expected a table"),
        ('[tasks.one]\npromt = "Go."', "line 2: unknown key .* Did you mean 'prompt'?"),
        ('[tasks.one]\nprompt = " "' + CHECK, "the prompt is empty"),
        (HEAD, "checks nothing"),
        (HEAD + 'allow = ["bash"]', "unknown key 'tasks.one.allow'"),
        (HEAD + 'files."a.txt" = { contain = "x" }', "line 3: .* Did you mean 'contains'?"),
        (HEAD + "tools.read = { argument = {} }", "Did you mean 'arguments'?"),
        (HEAD + 'reply = { match = "x" }', "Did you mean 'matches'?"),
        (HEAD + 'reply.matches = "("', "line 3: .*expected a regular expression"),
        (HEAD + 'reply.contains = ""', "at least 1 character"),
        (HEAD + "reply.contains = []", "at least 1 item"),
        (HEAD + 'files."a" = {}', "expected a check"),
        (HEAD + 'files."a" = { absent = true, contains = "x" }', "no other check"),
        (HEAD + 'files."a".unchanged = true', "needs a seed"),
        (HEAD + "tools.read = { called = false, times = 2 }", "contradict"),
        (HEAD + 'seed.a.txt = "x"' + CHECK, 'in quotes: seed."a.txt"'),
        (HEAD + "files.a.txt = { exists = true }", 'in quotes: files."a.txt"'),
        (HEAD + 'seed."../a" = "x"' + CHECK, "line 3: .* not a path inside"),
        (HEAD + 'files."/a".exists = true', "not a path inside"),
        (HEAD + 'files."~/a".exists = true', "not a path inside"),
        (HEAD + "files.'a\\b'.exists = true", "backslash"),
        (HEAD + 'seed = { "a" = "", "A/b" = "" }' + CHECK, "both a file and a folder"),
    ],
)
def test_a_wrong_file_is_refused_by_cause(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=cause):
        parse_tasks(Source(tmp_path / "tasks.toml", text))


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    text, file = HEAD + 'seed.a = """\n one\ntwo \n"""' + CHECK, tmp_path / "tasks.toml"
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert parse_tasks(read_source(file))["one"].seed == {"a": " one\ntwo \n"}


def test_a_huge_file_is_not_read(tmp_path):
    with (tmp_path / "tasks.toml").open("wb") as file:
        file.truncate(tasks.MAX_FILE_BYTES + 1)
    with pytest.raises(ConfigError, match="larger than 10 MiB"):
        read_source(tmp_path / "tasks.toml")


@given(path=st.lists(st.sampled_from(["a", ".", "..", "/", "~", "\\", "\0", " "])).map("".join))
def test_an_accepted_seed_is_inside_the_folder(tmp_path, path):
    task = {"prompt": "Go.", "seed": {path: ""}, "order": ["read"]}
    try:
        parse_tasks(Source(tmp_path, dumps({"tasks": {"one": task}})))
    except ConfigError:
        return
    assert tmp_path.resolve() in (tmp_path / path).resolve().parents
