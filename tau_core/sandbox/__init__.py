"""Where a command can do no lasting harm. Nothing here is imported before the first one runs."""
