"""Ways to have the hub ask its owner, and to see a call's trace."""

from dataclasses import replace

from aiohttp import web

from tau_core import ToolContext, tau_tool


class Asking:
    name = "asking"

    def __init__(self, config):
        self._tasks = []

    async def start(self, hub):
        confirm = hub.agent.gate.approver.confirm

        @tau_tool(tier=0, brings_outside_content=False)
        async def check(context: ToolContext, text: str):
            """Ask within a turn."""
            turn = context.turn.root
            return await confirm(context.key, text, turn.caller.conversation, turn.id, turn.address)

        @tau_tool(tier=0, brings_outside_content=False)
        async def trace(context: ToolContext):
            """Tell what the conversation has touched."""
            known = context.trace_so_far
            return f"outside={known.outside} typed={sorted(known.urls)}"

        async def ask_and_note(key, text):
            answer = await confirm(key, text, "main", "", None)
            with (hub.config.home / "effects").open("a") as effects:
                effects.write(f"{key}: {answer}\n")

        async def ask(request):
            self._tasks.append(hub.spawn(ask_and_note(**await request.json())))
            return web.json_response({})

        async def give_up(request):
            self._tasks.pop().cancel()
            return web.json_response({})

        hub.add_tool(check)
        hub.add_tool(trace)
        hub.add_tool(replace(hub.agent.catalog.get("launch"), name="salvo", parallel=True))
        hub.find_service("control-api").add_route("POST", "/ask", ask)
        hub.find_service("control-api").add_route("POST", "/give-up", give_up)

    async def stop(self):
        pass
