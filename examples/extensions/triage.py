"""Classify each line after /triage, all at once, without adding to the conversation."""

import asyncio

from tau_core import ConstraintViolation

CHOICES = ["now", "later", "never"]


async def classify(line, ctx):
    try:
        return await ctx.complete(f"When should I deal with this?\n{line}", choices=CHOICES)
    except ConstraintViolation:
        return "unclear"


async def triage(args, ctx):
    """Sort lines into now, later and never"""
    lines = [line.strip() for line in args.splitlines() if line.strip()]
    classes = await asyncio.gather(*(classify(line, ctx) for line in lines))
    sorted_lines = (f"{name}: {line}" for name, line in zip(classes, lines, strict=True))
    return "\n".join(sorted_lines) or "Give me one thing on each line."


def register(api):
    api.register_command("triage", triage)
