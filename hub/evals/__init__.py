"""``tau eval``: run a table of tasks on the owner's agent, each in a hub of its own."""
