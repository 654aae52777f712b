"""The way out: everything that tau sends, and the record of what became of it."""
