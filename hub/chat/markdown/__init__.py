"""Markdown as styled text."""
