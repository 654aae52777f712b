def register(api):
    @api.register_command("count")
    def count(args, ctx):
        ctx.state["count"] = ctx.state.get("count", 0) + 1
        return f"Counted to {ctx.state['count']}."
