import pytest

from hub.services.delegation.orders import read_orders
from tau_core import Config
from tau_core.skills.profiles import read_profiles
from tau_core.tools.tool import ToolError
from tests.delegation.rig import asked_about, delegate, use

READER = "---\ndescription: Reads things\nrole: Fast\ntools: Look, l?, nothing\n---\nBe brief."


async def test_a_profile_sets_the_model_tools_and_instructions(hub, model, profile):
    roles = hub.settings["models"]["roles"]
    roles["fast"] = roles["brain"] | {"model_id": "small-model"}
    await hub.start()
    await hub.service("delegation", "running")
    profile("Reader.md", READER)
    profile("broken.md", "No front matter.")
    report = await hub.ask("/reload")
    assert "Profiles: reader" in report
    assert "broken.md: it needs a `description`" in report
    assert "Reader.md: no tool is called nothing" in report
    tasks = [{"task": use("jot", label="x"), "profile": "READER"}, {"task": "red", "role": "fast"}]
    delegate(model, *tasks)
    assert "Tool 'jot' is not registered" in await hub.ask("go")
    assert "- reader: Reads things" in model.requests[0].system
    reader = asked_about(model, "use jot")[0]
    [plain] = [r for r in model.requests if "jot" in r.tools and "delegate" not in r.tools]
    assert (reader.tools, reader.body["model"]) == (["look", "ls"], "small-model")
    assert reader.system.endswith("Be brief.")
    assert plain.body["model"] == "small-model"
    delegate(model, "fine", {"task": "a", "profile": "raeder"})
    assert "nothing was run. Did you mean 'reader'?" in await hub.ask("go")


async def test_the_model_cannot_write_a_profile(hub, home, profile):
    profile("reader.md", READER)
    hub.settings["component"]["files"] = {"writable": [str(home.parent)]}
    (linked := home.parent / "linked.md").write_text(READER)
    (home / "agents/linked.md").symlink_to(linked)
    await hub.start()
    for path in ("../agents/new.md", home / "agents/reader.md", linked):
        assert "private to tau" in await hub.ask(use("write", path=str(path), content="x"))


@pytest.mark.parametrize(
    ("line", "allowed"),
    [
        ("", ["read", "mcp__a__B"]),
        ("tools:", []),
        ("tools: []", []),
        ("Tools: [Read]", ["read"]),
        ("tools:\r\n  - read \r\n  - mcp__a__*", ["read", "mcp__a__B"]),
    ],
)
def test_tools_as_people_list_them(profile, line, allowed):
    profile("a.md", f"\ufeff---\r\ndescription: Use when: asked\r\n{line}\r\n---\r\nText")
    [found] = read_profiles(Config.load(), pytest.fail).values()
    assert list(filter(found.allows, ["read", "mcp__a__B"])) == allowed


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tool: read", "Did you mean 'tools'?"),
        ("role: fsat", "no role 'fsat'"),
        ("tools: {read: yes}", "list of names"),
        ("name: a/b", "the name 'a/b'"),
    ],
)
def test_a_faulty_profile_is_named_and_left_out(profile, line, cause):
    profile("a.md", f"---\ndescription: d\n{line}\n---\n")
    problems = []
    assert read_profiles(Config.load(), problems.append) == {}
    assert "a.md" in problems[0]
    assert cause in problems[0]


@pytest.mark.parametrize(
    ("tasks", "cause"),
    [
        ("a", "is a list"),
        ([], "1 to 8"),
        ([{"task": "a"}] * 9, "not 9"),
        (["a"], "tasks.0: give an object"),
        ([{"task": "a", "model": "b"}], "tasks.0: give an object"),
        ([{"task": 1}], "tasks.0.task: give text"),
        ([{"task": " "}], "1 to 50,000"),
        ([{"task": "a" * 50_001}], "1 to 50,000"),
    ],
)
def test_bad_orders_are_refused_by_cause(tasks, cause):
    with pytest.raises(ToolError, match=cause):
        read_orders({"tasks": tasks})
