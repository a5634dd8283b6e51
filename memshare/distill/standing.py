"""Standing rules that the user never stated as such: what they keep asking for, and an offer that they accepted."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from memshare.capture import authors
from memshare.capture.entry import Entry
from memshare.distill import phrases
from memshare.distill.quotes import own_words
from memshare.index.steps import Steps
from memshare.text import statements
from memshare.text.steering import only_steers
from memshare.text.terms import simplified

SEVERAL = 3  # Sessions.
_PROMPTS_READ = 1500
# A longer message is likely to hold a paste, and the same output is pasted again and again.
_LONGEST_MESSAGE, _MOST_LINES = 400, 4
_ALIKE = 0.7
_POLITENESS = statements.subject("again forgot forget dont sure make told keep need really super quick 又 忘了 记得")


class Repeats:
    """Counts the sessions of a project in which the user has said the same."""

    def __init__(self, steps: Steps, projects: Sequence[str]) -> None:
        self._steps = steps
        self._projects = projects

    def in_message(self, session: str, entry: Entry) -> dict[str, int]:
        """Return the message's sentences that were said in other sessions too, each with its number of sessions."""
        found = {}
        for sentence in _sentences(own_words(entry)):
            sessions = {session} | {other for other, said in self._said if are_alike(sentence, said)}
            if len(sessions) > 1:
                found[sentence] = len(sessions)
        return found

    @cached_property
    def _said(self) -> list[tuple[str, str]]:
        prompts = self._steps.latest(self._projects, "user", _PROMPTS_READ)
        unsure = {step.session for step in prompts if step.via}
        scripted = {step for session in unsure for step in authors.scripted(self._steps.of_session(session))}
        return [(step.session, each) for step in prompts if step not in scripted for each in _sentences(step.text)]


def are_alike(one: str, other: str) -> bool:
    first, second = (statements.subject(text) - _POLITENESS for text in (one, other))
    if len(first) < 2 or 2 * len(first & second) < _ALIKE * (len(first) + len(second)):
        return False
    return _forbids(one) == _forbids(other)


def accepted_offers(entries: Sequence[Entry]) -> Iterator[tuple[Entry, str, str]]:
    """Yield each rule that the assistant offered and the user said yes to: the reply, the offer, and the rule."""
    for reply, answer in pairwise(entries):
        is_yes = phrases.YES.fullmatch(simplified(own_words(answer)).strip())
        if not is_yes or reply.kind != "assistant" or reply.via:
            continue
        sentences = [each.strip() for each in phrases.SENTENCE_BREAK.split(reply.text[-1000:]) if each.strip()]
        *before, last = ["", *sentences]
        if (offer := phrases.OFFER.search(simplified(last))) and phrases.LASTING.search(offer[0]):
            rule = (offer["english"] or offer["chinese"]).strip(" ，,")
            if phrases.NOT_LASTING.search(rule) or re.search(r"\b(?:that|so)\b", rule[-30:]):
                yield reply, f"{before[-1]} {last}".strip(), f"The user said yes to: “{before[-1]} {last}”"
            else:
                yield reply, last, rule[0].upper() + rule[1:]


def _sentences(text: str) -> list[str]:
    if len(text) > _LONGEST_MESSAGE or text.strip().count("\n") >= _MOST_LINES:
        return []
    sentences = (" ".join(each.split()) for each in phrases.SENTENCE_BREAK.split(text))
    return [each for each in sentences if each[:1].isalpha() and not only_steers(each)]


def _forbids(text: str) -> bool:
    return statements.is_negative(phrases.REMINDER.sub("", text))
