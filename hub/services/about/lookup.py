"""The answers of ``about_tau``, in the words that the owner's own commands use."""

import asyncio

from hub.channel import command_in
from hub.handle import HubHandle
from hub.services.about.manual import search_manual
from hub.wording.reports import format_status, format_story, quote
from hub.wording.spending import format_spending
from tau_core.config.editing import format_settings
from tau_core.tools.tool import ToolContext

RECENT_MESSAGES = 12


async def look_up(hub: HubHandle, context: ToolContext, topic: str, query: str) -> str:
    match topic:
        case "manual":
            return await asyncio.to_thread(search_manual, query)
        case "settings":
            return format_settings(hub.config.model_dump(mode="json", by_alias=True))
        case "spending":
            return format_spending(hub.spending())
    context.trace.outside = True  # reasons and trails quote servers, tools and guests
    if topic == "status":
        model = hub.config.role(context.turn.role).label
        return f"{format_status(hub.status(), hub.config.local_time)}\nYour model: {model}"
    return await (_trail(hub, query) if query.strip() else _recent(hub, context))


async def _trail(hub: HubHandle, message_id: str) -> str:
    story = await hub.story(message_id)
    state = story["delivery"] or story["state"]
    return format_story(story | {"state": state}, hub.config.local_time)


async def _recent(hub: HubHandle, context: ToolContext) -> str:
    lines = []
    for item in await hub.recent_messages(RECENT_MESSAGES):
        message = item.message
        if item.id != context.turn.root.id and not command_in(message):
            story = await hub.story(item.id)
            at = f"{hub.config.local_time(item.received_at):%a %H:%M}"
            outcome = f"{story['delivery'] or story['state']} {story['reason']}".strip()
            place = f"{message.conversation} by {message.address.channel}"
            lines.append(f"{item.id}, {at}, in {place}, {quote(message.text)}: {outcome}")
    if not lines:
        return "There is no earlier message. If the owner sent one, it never arrived: see status."
    return "\n".join(["Newest first. Give an id as the query for its steps.", *lines])
