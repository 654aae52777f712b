"""What the Bot API refuses, after its documentation and the sources of its server."""

import re
from urllib.parse import urlsplit

from aiohttp import web

MENU_BYTES = 5300  # undocumented; the largest menu that users report as accepted
UNSEEN = {
    *range(0x21),
    *(0xA0, 0x30A, 0x333, 0x33F, 0x1680, 0x180E, 0x205F, 0x2800, 0x3000, 0xFEFF, 0xFFFC),
    *range(0x2000, 0x2010),
    *range(0x2028, 0x2030),
    *range(0xE0000, 0xE0080),
}


class Refused(Exception):
    def __init__(self, description, status=400, **parameters):
        is_prefixed = status == 400 and description != "Logged out"
        super().__init__(f"Bad Request: {description}" if is_prefixed else description)
        self.status = status
        self.parameters = parameters

    def response(self):
        body = {"ok": False, "error_code": self.status, "description": str(self)}
        extra = {"parameters": self.parameters} if self.parameters else {}
        return web.json_response(body | extra, status=self.status)


def require(condition, description):
    if not condition:
        raise Refused(description)


def check_text(text, entities, limit=4096):
    require(not re.search("[\ud800-\udfff]", text), "text must be encoded in UTF-8")
    data = text.encode("utf-16-le")
    require(len(data) // 2 <= limit, "message is too long")
    require(len(entities) <= 100, "ENTITIES_TOO_LONG")
    for entity in entities:
        start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
        require(0 <= start < end <= len(data), "can't parse entities: outside the text")
        covered = data[start:end].decode("utf-16-le", "ignore")
        require(len(covered.encode("utf-16-le")) == end - start, "can't parse entities: mid-symbol")
        if entity["type"] == "text_link":
            check_link(entity["url"])


def check_message(text, entities):
    require(text, "message text is empty")
    require(not UNSEEN.issuperset(map(ord, text)), "text must be non-empty")
    check_text(text, entities)


def check_link(url):
    parts = urlsplit(url)
    is_web = parts.scheme in ("http", "https") and re.search("[.:]", parts.hostname or "")
    require(is_web, f"entity URL '{url}' is invalid: Wrong HTTP URL")


def buttons_of(params):
    """Label -> callback data."""
    rows = params.get("reply_markup", {}).get("inline_keyboard", [])
    buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
    require(all(len(data.encode()) <= 64 for data in buttons.values()), "BUTTON_DATA_INVALID")
    return buttons


def check_commands(commands):
    size = sum(len((c["command"] + c["description"]).encode()) for c in commands)
    require(len(commands) <= 100 and size <= MENU_BYTES, "BOT_COMMANDS_TOO_MUCH")
    for command in commands:
        require(re.fullmatch("[a-z0-9_]{1,32}", command["command"]), "BOT_COMMAND_INVALID")
        description = command["description"].strip()
        require(description, "command description must be non-empty")
        require(len(description) <= 256, "command description length must not exceed 256")


def check_action_rate(times, now):
    """Drafts and typing share 40 calls in 30 s. ``times`` are those of a chat's earlier calls."""
    times[:] = [at for at in times if at > now - 30]
    if len(times) >= 40:
        wait_s = int(times[0] + 30 - now) + 1
        raise Refused(f"Too Many Requests: retry after {wait_s}", 429, retry_after=wait_s)
    times.append(now)
