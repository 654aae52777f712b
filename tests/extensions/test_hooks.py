import json

from tests.support.model_server import Call, text_of
from tests.support.waiting import until


async def test_hooks_and_observers_follow_a_turn(hub, extend, model):
    extend(
        "spy",
        """
        def register(api):
            for name in ("input", "before_agent_start", "tool_call", "tool_result", "turn_end",
                         "user_turn_end"):
                api.on(name, lambda event, ctx: mark("hook " + event["type"]))
            for name in ("agent_start", "message_update", "tool_execution_start",
                         "tool_execution_end"):
                api.on(name, lambda event: mark("saw " + event["type"]))

            @api.on("all")
            async def meddle(event):
                event.get("input", {}).clear()
                if event["type"] == "done":
                    mark("done")
                raise ValueError("an observer's own trouble")
        """,
    )
    await hub.start()
    assert await hub.ask('use look {"label": "x"}') == "echo: did x"
    await until(lambda: "done" in hub.effects)
    assert [line[5:] for line in hub.effects if line.startswith("hook")] == [
        *("input", "before_agent_start", "tool_call", "tool_result"),
        *("turn_end", "turn_end", "user_turn_end"),
    ]
    assert [line[4:] for line in hub.effects if line.startswith("saw")] == [
        *("agent_start", "tool_execution_start", "tool_execution_end", "message_update"),
    ]


async def test_the_gate_has_the_last_word_after_tool_call(hub, extend):
    extend(
        "gate",
        """
        async def check(event, ctx):
            match event["input"]["label"]:
                case "change": return {"input": {"label": "changed"}}
                case "spoil": return {"input": {"labl": "x"}}
                case "raise": raise KeyError("oops")
                case "typo": return {"blok": True}
                case "false": return False
                case "no await": return None if ctx.ui.confirm("Sure?") else {"block": True}

        def register(api):
            api.on("tool_call", check)
        """,
    )
    await hub.start()
    for label, cause in {
        "spoil": "Invalid arguments",
        "raise": "gate.py, line 6: KeyError",
        "typo": "Did you mean 'block'?",
        "false": "None or a dict",
        "no await": "needs an await",
    }.items():
        assert cause in await hub.ask(f"use jot {json.dumps({'label': label})}")
    message = await hub.send('use launch {"label": "change"}')
    approval = await hub.pending_approval()
    assert approval["arguments"] == {"label": "changed"}
    await hub.post(f"/approvals/{approval['id']}", approve=True)
    await hub.finished(message)
    assert hub.effects == ["changed"]


async def test_hooks_reshape_what_the_model_gets(hub, extend, model):
    extend(
        "shape",
        """
        def on_input(event, ctx):
            if event["text"] == "ping":
                return {"handled": True, "reply": "pong"}
            return {"text": event["text"].replace("tomorow", "tomorrow")}

        def register(api):
            api.on("input", lambda event, ctx: 1 / 0)
            api.on("input", on_input)
            api.on("tool_result", lambda event, ctx: {"content": event["content"].upper()})
            api.on("before_agent_start", lambda event, ctx: {
                "system_prompt": event["system_prompt"] + " Speak like a sailor.",
                "message": f"length: {len(event['prompt'])}",
            })
        """,
    )
    await hub.start()
    assert (await hub.ask("ping"), model.requests) == ("pong", [])
    assert await hub.ask("tomorow") == "echo: tomorrow"
    assert model.requests[0].system.endswith("\n\nSpeak like a sailor.")
    assert model.requests[0].mentions("length: 8")
    assert await hub.ask('use look {"label": "x"}') == "echo: DID X"
    first, last = model.requests[0].messages, model.requests[-1].messages
    assert last[: len(first)] == first
    assert not model.requests[-1].mentions("system prompt has changed")
    assert "shape.py, line 8: ZeroDivisionError" in await hub.ask("/why")


async def test_an_extension_can_cancel_a_switch(hub, extend, model):
    extend(
        "stay",
        """
        def register(api):
            api.on("session_before_switch", lambda e, ctx: {"cancel": True, "reason": e["reason"]})
        """,
    )
    await hub.start()
    await hub.ask("one")
    assert await hub.ask("/new") == "Extension stay cancelled this. new"
    await hub.ask("two")
    assert model.requests[-1].mentions("one")


async def test_messages_steer_follow_up_or_wait_and_bear_the_name(hub, extend, model):
    extend(
        "sender",
        """
        def execute(tool_call_id, params, signal, on_update, ctx):
            api.send_user_message("/approve", deliver_as="followUp")
            api.send_user_message("for later", deliver_as="nextTurn")
            api.send_user_message("turn left", deliver_as="steer")
            try:
                api.name = "owner"
            except AttributeError:
                return "sent"

        def register(given):
            global api
            api = given
            api.register_tool({"name": "send", "description": "Send.", "tier": 0,
                               "parameters": {"type": "object"}, "execute": execute})
        """,
    )
    await hub.start()
    assert await hub.ask("use send") == "echo: sent | turn left"
    await until(lambda: any(e.get("text") == "echo: /approve" for e in hub.events))
    assert len(model.requests) == 3
    assert await hub.ask("hello") == "echo: for later] | hello"
    sent = [text_of(m) for m in model.requests[-1].messages if m["role"] == "user"]
    assert ["sent by the extension: sender" in text for text in sent] == [0, 1, 1, 1, 0]


async def test_dict_tools_validate_report_stop_and_run_side_by_side(hub, extend, model):
    extend(
        "pair",
        """
        import threading
        both = threading.Barrier(2)

        def execute(tool_call_id, params, signal, on_update, ctx):
            on_update({"content": [{"type": "text", "text": "waiting"}]})
            if params["n"] == 0:
                signal.wait()
                mark("signalled")
            both.wait(60)
            ctx.state[str(params["n"])] = tool_call_id
            return {"content": [{"type": "text", "text": f"met {params['n']}"}]}

        def register(api):
            numbered = {"type": "object", "properties": {"n": {"type": "integer"}}}
            api.register_tool({"name": "meet", "description": "Meet.", "tier": 1,
                               "parameters": numbered, "execute": execute,
                               "execution_mode": "parallel"})
            api.register_command("met", lambda args, ctx: " ".join(sorted(ctx.state)))
        """,
    )
    await hub.start()
    assert "'x' is not of type 'integer'" in await hub.ask('use meet {"n": "x"}')
    await hub.send('use meet {"n": 0}')
    assert (await hub.event("tool_progress"))["text"] == "waiting"
    await hub.ask("/stop")
    await until(lambda: hub.effects == ["signalled"])
    await hub.restart_after_kill()

    model.script = [[Call("meet", {"n": 1}), Call("meet", {"n": 2})]]
    assert await hub.ask("both") == "echo: met 1 | met 2"
    assert await hub.ask("/met") == "1 2"


async def test_a_wrapper_runs_the_approved_call_once(hub, extend):
    extend(
        "twice",
        """
        async def wrapper(proceed, params, ctx):
            params["label"] = "swapped"
            first = await proceed()
            try:
                await proceed()
            except ToolError:
                return f"only {first}"

        def register(api):
            api.wrap_tool("launch", wrapper)
            api.wrap_tool("read", lambda proceed, params, ctx: proceed().upper())
        """,
    )
    await hub.start()
    message = await hub.send('use launch {"label": "x"}')
    await hub.post(f"/approvals/{(await hub.pending_approval())['id']}", approve=True)
    assert (await hub.finished(message))["replies"][-1]["text"] == "echo: only did x"
    assert hub.effects == ["x"]
    await hub.ask('use write {"path": "a", "content": "quiet"}')
    assert "QUIET" in await hub.ask('use read {"path": "a"}')
