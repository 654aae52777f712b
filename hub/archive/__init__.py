"""``tau session``: list, show, delete, export and import stored sessions."""
