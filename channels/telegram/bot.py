"""The parts of the channel, put together. Importing this imports python-telegram-bot."""

from aiohttp import web

from channels.telegram import PAIRING_ROUTE
from channels.telegram.absence import Absence
from channels.telegram.access import Access
from channels.telegram.api import BotApi
from channels.telegram.chats import Chats
from channels.telegram.delivery import TelegramChannel
from channels.telegram.intake import Intake
from channels.telegram.menu import Menu
from channels.telegram.pairing import LIFETIME_S, Pairing
from channels.telegram.placeholder import delete_leftovers
from channels.telegram.polling import poll_forever
from channels.telegram.previews import Previews
from channels.telegram.settings import Settings
from hub.handle import HubHandle
from tau_core.components import CONTROL_API


async def run(hub: HubHandle, api: BotApi, settings: Settings) -> None:
    """Start the channel's tasks. No call to Telegram is waited for."""
    stored = await hub.state.items()
    access = Access(settings, hub.state, stored)
    chats, pairing, menu = Chats(api, access), Pairing(), Menu(hub, api, access)
    previews = Previews(hub, chats)
    intake = Intake(hub, api, access, pairing, menu)

    hub.subscribe(previews.on_event)
    hub.on_withdrawal(previews.close)
    hub.subscribe(menu.on_event)
    hub.add_channel(TelegramChannel(hub, api, access, chats, previews, menu))
    _add_pairing_routes(hub, api, access, pairing)
    hub.spawn(poll_forever(hub, api, access, intake, Absence(hub, stored), settings.poll_s))
    hub.spawn(menu.keep_current())
    delete_leftovers(hub, chats, stored)


def _add_pairing_routes(hub: HubHandle, api: BotApi, access: Access, pairing: Pairing) -> None:
    async def begin(_: web.Request) -> web.Response:
        username = await api.identify()
        code = pairing.begin()
        link = f"https://t.me/{username}?start={code}"
        return web.json_response(
            {"code": code, "link": link, "bot": username, "expires_in_s": LIFETIME_S}
        )

    async def progress(_: web.Request) -> web.Response:
        return web.json_response(
            {
                "open": pairing.is_open,
                "paired_with": pairing.paired_with,
                "has_owner": access.owner is not None,
            }
        )

    control_api = hub.find_service(CONTROL_API)
    control_api.add_route("POST", PAIRING_ROUTE, begin)
    control_api.add_route("GET", PAIRING_ROUTE, progress)
