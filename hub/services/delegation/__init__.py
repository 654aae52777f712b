"""The ``delegate`` tool: subtasks that run side by side, each in a context of its own."""
