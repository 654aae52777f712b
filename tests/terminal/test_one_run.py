"""``-e``, ``--no-extensions`` and ``--no-session``, and what extensions show in a terminal."""

import pytest

from tests.support.hub_process import Finished
from tests.support.waiting import until

GREETER = """
def register(api):
    api.register_command("{name}", lambda args, ctx: "hello from {name}", description="Greets")
"""
MEDDLER = """
def register(api):
    async def ask(args, ctx):
        return f"the answer is {await ctx.ui.confirm('Water the plants?')}"

    api.register_command("ask", ask)
    api.register_command("nudge", lambda args, ctx: api.send_user_message("The kettle is on."))
"""


def write(file, source):
    file.parent.mkdir(exist_ok=True)
    file.write_text(source)
    return str(file)


def greeter(folder, name):
    return write(folder / f"{name}.py", GREETER.format(name=name))


async def test_files_load_in_a_temporary_hub_and_a_broken_one_is_named(hub, tmp_path, monkeypatch):
    hub.configure()
    monkeypatch.chdir(tmp_path)
    greeter(tmp_path, "wave")
    write(tmp_path / "broken.py", "raise RuntimeError('no luck')")
    result = await hub.tau("chat", "-e", "broken.py", "-e", "wave.py", "/wave")
    assert (result.code, result.out) == (0, "hello from wave\n")
    [problem] = result.err.splitlines()
    assert "broken" in problem
    assert "no luck" in problem


async def test_the_choice_of_extensions_holds_for_one_run(hub, home, tmp_path):
    greeter(home / "extensions", "resident")
    await hub.start()
    own = await hub.tau("chat", "--no-extensions", "-e", greeter(tmp_path, "visitor"), "/help")
    assert ("/visitor" in own.out, "/resident" in own.out) == (True, False)
    usual = await hub.ask("/help")
    assert ("/visitor" in usual, "/resident" in usual) == (False, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["-e", "nowhere.py"], "nowhere.py"), (["--no-session", "--conversation", "main"], "drop")],
)
async def test_wrong_usage_is_named(hub, arguments, cause):
    result = await hub.tau("chat", *arguments, "hi")
    assert result.code == 2
    assert cause in result.err


async def test_a_window_completes_its_commands_and_has_them_again_in_the_next_hub(
    hub, terminal, tmp_path
):
    await hub.start()
    chat = terminal("-e", greeter(tmp_path, "wave"))
    await chat.ready()
    chat.type("/wav")
    await chat.shows("Greets")
    await hub.kill()
    await chat.shows("Reconnecting")
    chat.type("e\r")
    await chat.shows("hello from wave")
    chat.type("\x04")
    assert await chat.status() == 0


async def test_no_session_starts_afresh_and_keeps_nothing(hub, model, terminal, home):
    await hub.start()
    await hub.ask("in main")
    chat = terminal("--no-session")
    await chat.ready()
    chat.type("a secret\r")
    await chat.shows("echo: a secret")
    assert await hub.tau("chat", "--no-session", "again") == Finished(0, "echo: again\n", "")
    assert not model.requests[1].mentions("in main")
    assert not model.requests[2].mentions("a secret")
    assert not (home / "data/chat.history").exists()
    await hub.restart_after_kill()
    assert [found["session"] for found in await hub.get("/sessions")] == ["main"]
    chat.type("\x04")
    assert await chat.status() == 0


async def test_an_extension_asks_and_speaks_in_its_own_name(hub, terminal, tmp_path):
    await hub.start()
    meddler = write(tmp_path / "meddler.py", MEDDLER)
    chat = terminal("-e", meddler)
    await chat.ready()
    chat.type("/ask\r")
    for text in ("meddler", "Water the plants?", "Your answer? [y/n]"):
        await chat.shows(text)
    chat.type("y\r")
    await chat.shows("the answer is True")
    chat.type("/nudge\r")
    await chat.shows("echo: The kettle is on.")
    for window in (chat, terminal()):
        await until(lambda window=window: "┆ The kettle is on." in window.lines)
        assert "from the extension meddler" in window.lines

    once = terminal("-e", meddler, "/ask")
    await once.shows("Your answer? [y/n]")
    once.type("n\r")
    await once.shows("the answer is False")
