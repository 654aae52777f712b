"""The Telegram channel."""

from hub.traits import Traits

NAME = "telegram"
TRAITS = Traits(pair_command="tau telegram pair")
