"""Texts that the daemon and its clients share."""
