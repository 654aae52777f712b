"""The parts of the channel, put together. Importing this imports python-telegram-bot."""

from channels.telegram.absence import Absence
from channels.telegram.api import BotApi
from channels.telegram.chats import Chats
from channels.telegram.intake import Intake
from channels.telegram.menu import Menu
from channels.telegram.polling import poll_forever
from channels.telegram.settings import Settings
from hub.chat.start import start_chat
from hub.handle import HubHandle


async def run(hub: HubHandle, api: BotApi, settings: Settings) -> None:
    """Start the channel's tasks. No call to Telegram is waited for."""
    menu, absence = Menu(hub, api), Absence(hub, await hub.state.items())
    chats = Chats(api, menu.menu_names)
    router = await start_chat(hub, chats, settings.allowed_users, settings.allowed_groups)
    intake = Intake(api, router, menu.hub_name)

    hub.subscribe(menu.on_event)
    router.access.on_new_owner = menu.refresh
    hub.spawn(poll_forever(hub, api, router, intake, absence, settings.poll_s))
    hub.spawn(menu.keep_current(router.access))
