"""Give a command stand-ins for its skills' secrets. The values stay in the hub."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tau_core.sandbox.plan import Plan
from tau_core.tools.tool import ToolContext


@asynccontextmanager
async def skill_secrets(context: ToolContext, command: str, plan: Plan) -> AsyncIterator[None]:
    if source := context.turn.root.skill_access:
        access = await source(context.key, command, not plan.background)
        plan.notes += (f"[{note}]" for note in access.notes)
        plan.env = access.env | plan.env
        plan.hosts |= access.hosts
        if access.secrets:
            from tau_core.sandbox.secrets_exchange import Exchange, stand_in

            plan.env |= {secret.name: stand_in(secret.name) for secret in access.secrets}
            exchange = Exchange(access.secrets, plan.notes)
            plan.intercepts |= {secret.host: exchange for secret in access.secrets}
            context.trace.private = True  # what a key unlocks is the owner's
    yield
