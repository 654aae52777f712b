"""``tau chat``: the terminal's window onto the hub, a client of the control API."""

NAME = "terminal"
DELEGATE = "delegate"  # the tool whose progress is a board, with a line for each subtask
