"""Sentences, terms, likeness, and the cues of each language. Nothing here reads or writes a file."""
