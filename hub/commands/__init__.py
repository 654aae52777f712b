"""The slash commands that every hub has."""
