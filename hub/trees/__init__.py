"""A session's tree as people see it: outlines, places and lists."""
