"""Find the past commits that explain the code which a prompt is about.

Every commit that ever changed a named function or file is a candidate, so the reason is found even if a later commit
undid it. A prompt that names no such code costs one look-up, unless it asks why. Such a prompt can also name a commit
by its subject.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from memshare.index.catalog import COMMIT, Passage
from memshare.index.commits import hash_of, message_of
from memshare.recall import candidates, gate, query
from memshare.recall.candidates import Candidate, Pool
from memshare.recall.situation import Situation
from memshare.text import cues, paths, similarity
from memshare.text.terms import terms

# A commit is recalled if the sum is above 0. See `python -m benchmarks commits`.
WEIGHTS = {
    "function": 3.4,  # It changed a function or class that the prompt names.
    "file": 2.4,  # Or else such a file.
    "subject": 3.4,  # The prompt asks why, in the words of its subject. That names it as surely as a function does.
    "meaning": 1.0,  # How near its vector is.
    "words": 3.7,  # The share of the prompt's rarer words that its message has.
    "length": 0.6,  # A short message gives no reason.
    "rivals": -0.9,  # How many other commits of that code or subject give a reason.
    "cause": 2.5,  # The prompt asks why, or says that something is wrong. A plain task seldom needs the past.
    "report": 1.2,  # Or it at least tells something, as a bug report in any words does.
    "long": -1.5,  # A long prompt names much code in passing.
    "bias": -7.3,
}
_SURE = 1.0  # The score that it needs while a language model is choosing too.
_SECOND_BEHIND = 0.7
_MOST_CHANGES, _MOST_PATHS, _MOST_RIVALS = 300, 3, 30
_REASON_BYTES, _TYPICAL_BYTES, _FULL_BYTES = 120, 200, 600
_LEAST_SHARE = 0.3  # A plain word is a name if this share of the commits that have it changed a function so named.
_WORD = re.compile(r"[A-Za-z_]\w{2,}", re.ASCII)
_LABELS = re.compile(r"^\S+: |^\[.*?\]|\(#\d+\)$")  # Of a subject, such as "fix(api): " and "(#41)".


class Scored(NamedTuple):
    score: float
    row: Passage
    signals: dict[str, float]


def for_prompt(situation: Situation, prompt: str, occasion: gate.Occasion, only_sure: bool) -> list[Passage]:
    """Return at most two commits. With `only_sure`, just a good match whose code or subject the prompt names."""
    ranking = ranked(situation, prompt, occasion.asks_about_past)
    if only_sure:
        named = [each for each in ranking[:1] if any(map(each.signals.get, ("function", "file", "subject")))]
        return [each.row for each in named if each.score > _SURE]
    return [each.row for each in ranking[:2] if each.score > max(0, ranking[0].score - _SECOND_BEHIND)]


def ranked(situation: Situation, prompt: str, asks_about_past: bool = False) -> list[Scored]:
    is_on = situation.has_folder and situation.policy.settings.read_commits
    if not is_on or not (asked := next(iter(query.queries(prompt)), None)):
        return []
    catalog, view = situation.catalog, situation.view
    functions = set(_changing_functions(situation, asked.text))
    files = set(_changing_files(situation, asked.text)) - functions
    asks_why = asks_about_past or bool(cues.WHY.search(asked.text))
    if not (functions or files or asks_why):
        return []

    subjects = set(_with_subject(situation, asked) if asks_why else ())
    named = {"subject": subjects, "function": functions, "file": files}
    among = catalog.keys_of_messages(map(message_of, functions | files | subjects), 0) or None
    pool = candidates.gather(situation.storage.index, situation.model, asked, [COMMIT], view, among=among)
    seeks_cause = asks_why or bool(cues.PROBLEM.search(asked.text))
    of_prompt = {
        "cause": seeks_cause,
        "report": not (seeks_cause or cues.REQUEST.search(asked.text) or cues.QUESTION.search(asked.text)),
        "long": min(2, math.log(max(1, len(prompt) / _TYPICAL_BYTES))),
        "bias": 1,
    }
    # The agent has seen what was committed during this session.
    start = next((turn.start for turn in catalog.turns.following(situation.session, 0)), math.inf)
    earlier = (each for each in pool.candidates if each.row.time < min(start, view[each.row.project]))
    past = {hash_of(each.row.message): each for each in earlier}
    with_reason = {hash for hash, each in past.items() if len(each.row.text.encode()) >= _REASON_BYTES}
    ranking = []
    for hash, each in past.items():
        rivals = next((len(group & with_reason - {hash}) for group in named.values() if hash in group), math.inf)
        signals = of_prompt | _match(pool, each) | {way: hash in group for way, group in named.items()}
        signals["rivals"] = math.log(min(1 + rivals, _MOST_RIVALS))
        ranking.append(Scored(sum(WEIGHTS[name] * value for name, value in signals.items()), each.row, signals))
    return sorted(ranking, key=lambda each: -each.score)


def _changing_functions(situation: Situation, text: str) -> Iterator[str]:
    """Yield the commits that changed the functions and classes which the text names."""
    catalog, view = situation.catalog, situation.view
    found = catalog.commits.by_symbol(view, _WORD.findall(text))
    wholes = {name: whole for name in found for whole in terms(name)[:1]}
    counts = sum(catalog.term_counts([COMMIT], view, wholes.values()).values(), Counter[str]()) if found else Counter()
    for name, hashes in found.items():
        is_marked = f"`{name}" in text or f"{name}(" in text
        if is_marked or (name in wholes and len(hashes) >= _LEAST_SHARE * counts[wholes[name]]):
            yield from hashes[:_MOST_CHANGES]


def _changing_files(situation: Situation, text: str) -> Iterator[str]:
    for path in list(dict.fromkeys(paths.FILE.findall(text)))[:_MOST_PATHS]:
        name = situation.project.relative(path) or path.removeprefix("./")
        yield from (each.hash for each in situation.catalog.commits.changing(list(situation.view), name, _MOST_CHANGES))


def _with_subject(situation: Situation, asked: query.Query) -> Iterator[str]:
    """Yield the commits that have a body, and whose subject is all in the query and makes up most of it."""
    words = similarity.term_set(asked.text)
    for each in candidates.gather(situation.storage.index, None, asked, [COMMIT], situation.view).candidates:
        subject, _, body = each.row.text.partition("\n")
        own = similarity.term_set(_LABELS.sub("", subject))
        if body.strip() and own <= words and len(own) > max(1, len(words) / 2):
            yield hash_of(each.row.message)


def _match(pool: Pool, candidate: Candidate) -> dict[str, float]:
    row = candidate.row
    said = pool.weights.keys() & similarity.term_set(row.text)  # The row's own terms have its files' names too.
    words = sum(pool.weights[term] for term in said) / (0.5 + sum(pool.weights.values()))
    return {
        # Without a vector, the words are the best guess at the meaning.
        "meaning": 1 + 2.7 * words if candidate.margin is None else candidate.margin,
        "words": words,
        "length": math.log(min(len(row.text.encode()), _FULL_BYTES) / _TYPICAL_BYTES),
    }
