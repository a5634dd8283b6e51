"""Recognise a prompt that only steers the running conversation, such as "yes, commit that", and names no subject."""

import re

from memshare.text import cues
from memshare.text.terms import terms


def only_steers(text: str) -> bool:
    return not _other_terms(text)


def only_carries_on(text: str) -> bool:
    """Return whether a prompt only steers, and asks for nothing that a user may have a rule about."""
    return only_steers(text) and not cues.PUBLISHING.search(text)


def names_no_subject(text: str) -> bool:
    """Return whether a prompt only steers, or asks for a chore that could be about anything."""
    return not re.search(r"#\d", text) and not subject_terms(text)


def subject_terms(text: str) -> set[str]:
    return set(_other_terms(text)) - cues.CHORES.terms


def _other_terms(text: str) -> list[str]:
    rest = terms(cues.UNSPACED_STEERING.remove_from(text))
    return [term for term in rest if term not in cues.STEERING.terms and not (term.isdigit() and len(term) < 3)]
