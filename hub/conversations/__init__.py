"""The way in: each message is stored, queued, and run as a turn."""
