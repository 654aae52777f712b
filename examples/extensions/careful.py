"""A permission gate: never change what is in workspace/archive/, and ask before overwriting."""


def check(event, ctx):
    if event["tool_name"] not in ("write", "edit"):
        return None
    path = (ctx.cwd / event["input"]["path"]).resolve()
    if path.is_relative_to((ctx.cwd / "archive").resolve()):
        return {"block": True, "reason": "The archive is read-only."}
    overwrites = event["tool_name"] == "write" and path.exists()
    if overwrites and not ctx.ui.confirm(f"Overwrite {path.name}?"):
        return {"block": True, "reason": "The owner wants to keep that file."}
    return None


def register(api):
    api.on("tool_call", check)
