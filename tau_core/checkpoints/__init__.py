"""Copies of the folders that the model may change, so that a change can be taken back.

They are kept in SQLite. Git would lose modes, empty folders and a repository's own ``.git``.
"""
