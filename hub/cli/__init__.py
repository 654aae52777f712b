"""The subcommands of ``tau`` that work with a hub."""
