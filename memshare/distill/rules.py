"""Distil without an LLM: keep the user's plain instructions and decisions word for word, in English and Chinese.

A memory is in every briefing, so a wrong one costs more than a missed one, which is still there as a passage.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import date

from memshare.capture.entry import Entry
from memshare.distill import dates, phrases, standing
from memshare.distill.quotes import own_words
from memshare.distill.standing import Repeats
from memshare.memories.findings import Finding
from memshare.privacy.clean import one_line
from memshare.store.memories import EXPLICIT_IMPORTANCE, Memory, Source
from memshare.text import statements
from memshare.text.terms import simplified

# A longer message is a plan, a review or a paste, and its "always" and "never" are about one task.
_LONGEST_MESSAGE = 1500
_LONGEST_SENTENCE = 300
_REPEATED = "Said in several sessions: "


def extract(session: str, entries: Sequence[Entry]) -> Iterator[Finding]:
    for entry in entries:
        text = own_words(entry) if len(entry.text) < 100 * _LONGEST_MESSAGE else ""
        for sentence in phrases.SENTENCE_BREAK.split(text) if len(text) <= _LONGEST_MESSAGE else ():
            if finding := _read_sentence(one_line(sentence), session, entry):
                yield finding


def accepted(session: str, entries: Sequence[Entry]) -> Iterator[Finding]:
    """Find the rules that the assistant offered, and the user accepted."""
    for reply, offer, rule in standing.accepted_offers(entries):
        source = Source(session, reply.id, reply.kind, one_line(offer), reply.time)
        yield Finding(one_line(rule), "preference", "project", EXPLICIT_IMPORTANCE, reply.time, True, source)


def repeated(
    session: str, entries: Sequence[Entry], repeats: Repeats, known: Callable[[], list[Memory]]
) -> Iterator[Finding]:
    """Find the requests and corrections that the user has made in several sessions."""
    found: list[str] = []
    for entry in entries:
        for sentence, sessions in repeats.in_message(session, entry).items():
            plain = simplified(phrases.LEAD_IN.sub("", sentence, count=1))
            is_request = phrases.ASKS_FOR.match(plain) and not phrases.NOT_LASTING.search(plain)
            is_rule = is_request or phrases.CORRECTION.search(plain)
            is_new = not any(standing.are_alike(sentence, each) for each in found)
            if sessions >= standing.SEVERAL and is_rule and is_new and not _read_sentence(sentence, session, entry):
                found.append(sentence)
                earlier = (each for each in known() if standing.are_alike(sentence, each.text.removeprefix(_REPEATED)))
                same = next((memory.id for memory in earlier), "")
                source = Source(session, entry.id, entry.kind, sentence, entry.time)
                yield Finding(_REPEATED + sentence, "feedback", "project", 3, entry.time, True, source, repeats=same)


def _read_sentence(sentence: str, session: str, entry: Entry) -> Finding | None:
    text = phrases.LEAD_IN.sub("", sentence, count=1)
    request = phrases.REQUEST.match(text)
    text = text[request.end() :] if request else text
    plain = simplified(text)
    is_instruction, is_decision = phrases.INSTRUCTION.search(plain), phrases.DECISION.search(plain)
    is_about_machine = statements.is_about_machine(plain) and not phrases.THIS_PROJECT.search(plain)
    is_fact = is_about_machine and phrases.STATES_A_FACT.search(plain) and not phrases.PASSING_STATE.search(plain)
    if (
        not (request or is_instruction or is_decision or is_fact)
        or len(text) > _LONGEST_SENTENCE
        or not statements.subject(text)
    ):
        return None
    if phrases.QUESTION.search(plain) or (phrases.NOT_LASTING.match if request else phrases.NOT_LASTING.search)(plain):
        return None
    scope = "project"
    if not is_decision and not phrases.THIS_PROJECT.search(plain):
        scope = "core" if phrases.CORE.search(plain) else "user" if phrases.EVERYWHERE.search(plain) else "project"
    type = "decision" if is_decision else "preference" if is_instruction or scope != "project" else "fact"
    return Finding(
        text=_with_absolute_dates(text, date.fromtimestamp(entry.time)),
        type=type,
        scope="user" if is_about_machine and scope == "project" else scope,
        importance=EXPLICIT_IMPORTANCE if request else 3,
        time=entry.time,
        is_from_user=True,
        source=Source(session, entry.id, entry.kind, sentence, entry.time),
    )


def _with_absolute_dates(text: str, said_on: date) -> str:
    text = dates.made_absolute(text, said_on)
    return f"{text} ({said_on})" if phrases.RELATIVE_TIME.search(text) else text
