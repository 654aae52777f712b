"""The control API, the one service that every hub has."""
