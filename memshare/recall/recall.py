"""Make the block for a prompt: what the record of work says, the rule for its action, and what a search finds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from memshare.index import memory_rows
from memshare.index.catalog import PASSAGE, Passage
from memshare.recall import (
    answers,
    commits,
    gate,
    hints,
    lines,
    pack,
    query,
    reasons,
    search,
    select,
    triggers,
    unhelpful,
)
from memshare.recall.candidates import Pool
from memshare.recall.model import Model
from memshare.recall.pack import Block, Line
from memshare.recall.query import Query
from memshare.recall.rank import Ranked, rank
from memshare.recall.situation import Situation
from memshare.text import similarity

_LEADING = 3
_BEST_IN_CONTEXT = "the best lines are already in this session's context"
MATCHED = (pack.INJECTED, pack.IN_CONTEXT, _BEST_IN_CONTEXT)


@dataclass
class Recall:
    outcome: str = reasons.NO_SUBJECT
    block: Block = field(default_factory=Block)
    ranking: list[Ranked] = field(default_factory=list)
    verdict: gate.Verdict | None = None
    pool: Pool | None = None  # If the gate opened.
    fates: dict[str, str] = field(default_factory=dict)  # Of the candidates that were not offered to the packing.
    anchored: Sequence[str] = ()  # The memories that have an anchor in the prompt.

    def fate_of(self, id: str) -> str:
        return self.fates.get(id) or self.block.fates.get(id) or ("ranked too low" if self.pool else self.outcome)

    @property
    def explanation(self) -> str:
        gate, fates = self.verdict.shares if self.verdict else {}, [*self.fates.values(), *self.block.fates.values()]
        return reasons.explain(self.outcome, gate, [line.cause for line in self.block.lines], fates)


def prepare(model: Model | None, prompt: str) -> None:
    """Start to embed a prompt. That takes longest, and can run while its session and project are looked up."""
    if model:
        for each in query.queries(prompt)[:1]:
            model.start_embedding(each.words)


def for_prompt(situation: Situation, prompt: str, loaded: Sequence[str] = (), only_sure: bool = False) -> Recall:
    """Recall for a prompt. `loaded` are statements that the agent has in its context anyway.

    With `only_sure`, a language model chooses the rest: the block has only what was asked for, or matches exactly.
    """
    result, answer, notices = Recall(), answers.Answer(), list[Line]()
    if prompt and situation.has_folder:
        elsewhere = hints.other_project(situation, prompt)
        answer = answers.Answer() if elsewhere else answers.to_prompt(situation, prompt)
        notices = [
            line for line in (*hints.parallel_work(situation), elsewhere) if line and line.id not in situation.shown
        ]

    whole, is_chat = Query.of(prompt), not situation.listener.keeps_blocks
    asks_about_past = query.asks_about_past(prompt) and not answer.is_whole
    occasion = gate.Occasion(asks_about_past, len(prompt), is_chat, any(map(situation.has_file, whole.paths)))
    rows = _search(situation, prompt, occasion, result, answer.is_whole, only_sure)
    rule = triggers.rule_before(situation, prompt) if situation.has_folder and not answer.lines else None
    ruled = [memory_rows.as_row(rule)] if rule else []
    history = [] if answer.is_whole else commits.for_prompt(situation, prompt, occasion, only_sure)

    everything = [*ruled, *history, *rows]
    marked = unhelpful.among(situation, whole, everything)
    is_loaded = {row.id for row in everything if any(similarity.says_all_of(text, row.text) for text in loaded)}
    known = situation.shown | is_loaded | marked
    if rows and all(row.id in known for row in rows[:_LEADING]):
        result.fates |= {row.id: pack.IN_CONTEXT if row.id in known else _BEST_IN_CONTEXT for row in rows}
        rows = []
    result.fates |= dict.fromkeys(marked, reasons.MARKED)

    wants_answer = occasion.is_question or query.only_asks(prompt)
    found = select.as_answer(situation, rows) if wants_answer else select.as_offer(situation, rows)
    offered = chain(
        _because(reasons.WORK, answer.lines),
        _because(reasons.NOTICE, notices),
        _because(reasons.RULE, _lines(situation, ruled)),
        _because(reasons.COMMIT, _lines(situation, history)),
        (replace(line, cause=reasons.ANCHOR if line.id in result.anchored else reasons.SEARCH) for line in found),
    )
    known -= {line.id for line in answer.lines}  # What was asked for is said again.
    result.block = pack.pack(
        offered, pack.RECALL, situation.policy.settings.max_chars, situation.listener.most_bytes, known
    )
    if result.block.lines:
        result.outcome = reasons.ANSWERED if answer.lines else reasons.RECALLED
    return result


def _search(
    situation: Situation, prompt: str, occasion: gate.Occasion, result: Recall, only_memories: bool, only_sure: bool
) -> list[Passage]:
    """Return the rows worth saying for the prompt's first query that opens the gate, and fill in the result."""
    kinds = situation.memory_kinds if only_memories else [PASSAGE, *situation.memory_kinds]
    for each in query.queries(prompt):
        if situation.model and situation.model.only_steers(each.text):
            continue
        pool = search.for_prompt(situation, each, kinds)
        ranking = rank(pool, occasion.is_question)
        verdict = gate.judge(pool, ranking, occasion)
        anchored = triggers.anchored(situation, (ranked.row for ranked in ranking), prompt)[:1]
        result.anchored = [row.id for row in anchored]
        is_left_to_model = only_sure and not occasion.is_question
        if not result.verdict or verdict.is_open:
            result.ranking, result.verdict = ranking, verdict
            result.outcome = reasons.LEFT_TO_MODEL if is_left_to_model else reasons.IRRELEVANT
        if verdict.is_open and not is_left_to_model:
            result.pool, result.outcome = pool, reasons.NOTHING_NEW
            return [*anchored, *select.worth_saying(each, ranking, result.fates)]
        if anchored or is_left_to_model:
            return anchored
    return []


def _because(cause: str, offered: Iterable[Line]) -> Iterator[Line]:
    return (replace(line, cause=cause) for line in offered)


def _lines(situation: Situation, rows: Sequence[Passage]) -> Iterator[Line]:
    return (lines.of_row(situation, row) for row in rows)
