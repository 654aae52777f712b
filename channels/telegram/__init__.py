"""The Telegram channel."""

NAME = "telegram"
PAIRING_ROUTE = "/telegram/pairing"
