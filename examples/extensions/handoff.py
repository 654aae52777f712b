"""/handoff GOAL starts a fresh session that knows only what the goal needs."""

BRIEF = {
    "type": "object",
    "properties": {"facts": {"type": "array", "items": {"type": "string"}}},
    "required": ["facts"],
    "additionalProperties": False,
}


def register(api):
    async def handoff(goal, ctx):
        """Go on in a fresh session: /handoff GOAL"""
        if not goal:
            return "Say what the new session is for."
        history = "\n".join(f"{message['role']}: {message['text']}" for message in ctx.messages)
        brief = await ctx.complete(
            f"{history}\n\nList the facts above that someone needs in order to: {goal}",
            json_schema=BRIEF,
        )
        await ctx.new_session()
        facts = "\n".join(f"- {fact}" for fact in brief["facts"])
        api.send_user_message(f"From the last session:\n{facts}\n\nThe goal: {goal}")
        return "Handed over. /resume leads back."

    api.register_command("handoff", handoff)
