"""Memories outside memory.db: the Markdown files, and what other programs keep."""
