"""``tau telegram``."""

from channels.telegram import NAME
from hub.chat.cli import channel_commands

telegram = channel_commands(NAME, "Telegram")
