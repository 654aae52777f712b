"""What people write before they have read the manual."""

from tests.support.waiting import until

TOOL = """
    def tool(name, execute):
        return {"name": name, "description": "Try.", "parameters": {"type": "object"}, "tier": 0,
                "execute": execute}
"""


async def test_commands_and_events_take_the_usual_forms(hub, extend):
    extend(
        "forms",
        """
        def in_place(event, ctx):
            event.input["label"] += " for " + event.tool_name

        def register(api):
            api.register_command("one", {"description": "First", "handler": lambda a, c: 1})
            api.register_command({"name": "two", "handler": lambda a, c: 2})
            api.register_command("three", lambda a, c: c.get_context_usage().tokens, "Third")

            @api.register_command("four")
            def four(args, ctx):
                return 4

            api.on("tool_call", in_place)
            api.on("tool_result", lambda event, ctx: event.toolName)
            api.on("tool_execution_end", lambda event: mark(event.type))
        """,
    )
    extend("lacking", "def register(api): api.register_command({'name': 'x'})")
    extend("typo", "def register(api): api.register_command('x', {'handler': print, 'help': ''})")
    await hub.start()
    answers = [await hub.ask(f"/{name}") for name in ("one", "two", "three", "four")]
    assert answers == ["1", "2", "0", "4"]
    assert {"/one – First", "/three – Third"} <= set((await hub.ask("/help")).splitlines())
    assert await hub.ask('use look {"label": "x"}') == "echo: did x for look"
    assert "There is no field 'toolName'. Did you mean 'tool_name'?" in await hub.ask("/why")
    await until(lambda: "tool_execution_end" in hub.effects)
    report = await hub.ask("/reload")
    assert "lacks 'handler'" in report
    assert "unknown key 'help'" in report


async def test_execute_returns_the_usual_shapes(hub, extend, model):
    extend(
        "shapes",
        TOOL
        + """
    def register(api):
        api.register_tool(tool("give", lambda id, params, signal, on_update, ctx: params["it"]))
        api.on("tool_execution_end", lambda event: mark(f"{event.is_error} {event.content}"))
    """,
    )
    await hub.start()
    block = '{"type": "text", "text": "hi"}'
    picture = '{"type": "image", "data": "aGk=", "mimeType": "image/png"}'
    shapes = {
        block: "False hi",
        '{"content": "hi", "details": {}}': "False hi",
        f'{{"content": [{block}], "isError": true}}': "True hi",
        f'{{"content": [{block}, {picture}]}}': "False hi",
        '{"content": "a", "author": "b", "is_error": 1}': (
            'False {"content":"a","author":"b","is_error":1}'
        ),
    }
    for shape in shapes:
        await hub.ask(f'use give {{"it": {shape}}}')
    await until(lambda: len(hub.effects) == len(shapes))
    assert hub.effects == list(shapes.values())
    assert "data:image/png;base64,aGk=" in str(model.requests[-1].messages)


async def test_an_await_too_many_or_too_few(hub, extend, model):
    extend(
        "awaits",
        TOOL
        + """
    def register(api):
        async def execute(id, params, signal, on_update, ctx):
            await on_update("busy")
            await api.send_user_message("noted", deliver_as="nextTurn")
            ctx.ui.notify("forking")
            ctx.fork()
            return await signal.wait(0.01)

        async def wait(id, params, signal, on_update, ctx):
            mark("waiting")
            await signal.wait()

        async def fresh(args, ctx):
            ctx.new_session()
            return ctx.complete("Which?", choices=["a", "b"])

        async def compare(args, ctx):
            return ctx.complete("Which?", choices=["a", "b"]) == "a"

        api.register_tool(tool("go", execute))
        api.register_tool(tool("wait", wait))
        api.register_command("fresh", fresh)
        api.register_command("compare", compare)
    """,
    )
    await hub.start()
    replies = (await hub.finished(await hub.send("use go")))["replies"]
    assert [reply["text"] for reply in replies] == ["forking", "echo: false"]
    assert await hub.ask("next") == "echo: noted] | next"
    assert len(await hub.get("/sessions")) == 2
    model.script = ["a"]
    assert await hub.ask("/fresh") == "a"
    assert "needs an await" in await hub.ask("/compare")
    await hub.send("use wait")
    await until(lambda: hub.effects)
    assert not model.requests[-1].mentions("next")
    assert await hub.ask("/stop") == "Stopped."
