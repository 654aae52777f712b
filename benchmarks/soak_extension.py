"""The extension that the soak puts in the hub's home: some hooks, and counts from inside it."""

import asyncio
import threading


def register(api):
    async def count_tasks(args, ctx):
        """An idle connection has a task too, but those are counted as sockets."""
        names = (task.get_coro().__qualname__ for task in asyncio.all_tasks())
        return str(sum(name != "RequestHandler.start" for name in names))

    async def count_pool(args, ctx):
        return str(sum(thread.name.startswith("asyncio_") for thread in threading.enumerate()))

    async def count_turn(event, ctx):
        ctx.state["turns"] = ctx.state.get("turns", 0) + 1

    api.register_command("tasks", count_tasks)
    api.register_command("pool", count_pool)
    api.on("user_turn_end", count_turn)
    api.on("tool_call", lambda event, ctx: None)
    api.on("tool_execution_end", lambda event: None)
    api.spawn(asyncio.Event().wait)
