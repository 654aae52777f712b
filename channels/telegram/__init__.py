"""The Telegram channel."""

NAME = "telegram"
