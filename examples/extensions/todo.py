"""A to-do list that is kept in the session's tree, so /undo and /fork take it along."""


def listed(ctx):
    return "\n".join(f"- {item}" for item in ctx.state.get("items", [])) or "Nothing to do."


def execute(tool_call_id, params, signal, on_update, ctx):
    kept = [item for item in ctx.state.get("items", []) if item not in params.get("done", [])]
    ctx.state["items"] = kept + params.get("add", [])
    return listed(ctx)


def register(api):
    items = {"type": "array", "items": {"type": "string"}}
    api.register_tool(
        {
            "name": "todo",
            "description": "Add to the to-do list, or strike items off it. Gives the list.",
            "parameters": {"type": "object", "properties": {"add": items, "done": items}},
            "tier": 1,
            "execute": execute,
        }
    )
    api.register_command("todos", lambda args, ctx: listed(ctx), description="Show the to-do list")
