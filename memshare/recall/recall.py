"""Recall for a prompt, or search: gather the candidates from the stores, and bring them up to date."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from memshare.capture import roles
from memshare.index import partitions
from memshare.index.catalog import Passage
from memshare.index.index import Index
from memshare.projects.projects import Project
from memshare.recall import answers, candidates, current, gate, hints, lines, query, render, triggers, unhelpful
from memshare.recall.candidates import Candidate, Pool
from memshare.recall.choice import Recall, choose
from memshare.recall.model import Model
from memshare.recall.pack import INJECTED
from memshare.recall.query import Query
from memshare.recall.rank import Ranked, rank
from memshare.recall.situation import Situation
from memshare.store import memory_queries
from memshare.store.memories import CHAT, Memories
from memshare.text import statements
from memshare.text.terms import is_cjk
from memshare.work.when import Period

_KEYWORDS, _KEYWORD_BONUS = 3, 8
_LATEST = 25


@dataclass(frozen=True)
class RecallRequest:
    text: str
    max_chars: int
    # What the agent has in its context already:
    hidden: Collection[int] = ()  # The keys of its session's own passages.
    shown: Collection[str] = ()  # The ids of what it was given.
    spent: int = 0  # How many characters those took.
    loaded: Sequence[str] = ()  # Statements that it loads itself.
    situation: Situation | None = None  # A chat has no work, and so none.

    @property
    def occasion(self) -> gate.Occasion:
        return gate.Occasion(query.asks_about_past(self.text), len(self.text), self.spent, not self.situation)

    def is_in_context(self, row: Passage) -> bool:
        return row.id in self.shown or any(statements.says_all_of(text, row.text) for text in self.loaded)


@dataclass(frozen=True)
class Recaller:
    index: Index
    model: Model | None
    memories: Memories
    projects: Sequence[str]  # Those in view.
    asker: Project | None = None  # Where the prompts come from.
    until: Mapping[str, float] = field(default_factory=dict)  # When the view of a project ends, if it does.

    @property
    def _is_for_chat(self) -> bool:
        return bool(self.asker and self.asker.id == CHAT)

    def recall(self, request: RecallRequest) -> Recall:
        """Return the block for a prompt: what the record of work says, and then what a search finds."""
        situation = request.situation if request.text else None
        answer = answers.to_prompt(situation, request.text) if situation else answers.Answer([])
        hinted = hints.for_prompt(situation, request.text, request.shown) if situation else []
        lead = render.fitting([*answer.lines, *(hint.line for hint in hinted)], request.max_chars - render.FRAME_LENGTH)
        room = request.max_chars - render.utf16_length("".join(lead))
        pools = self.pools(request, only_memories=answer.is_whole)
        result = choose(pools, request.occasion, room, request.is_in_context, partial(self.line, request))
        if lead:
            result.outcome, result.packing.lines = "answered from the record of work", lead + result.packing.lines
            result.hinted = [hint.item for hint in hinted if hint.line in lead]
        elif situation:
            self._add_rule(result, request, situation)
        return result

    def pools(self, request: RecallRequest, only_memories: bool = False) -> Iterator[tuple[Pool, list[Ranked]]]:
        """Yield the candidates for each of the prompt's queries, and apart from them those marked as unhelpful."""
        # Each agent has its own notes already, and is given the other's.
        has_none = request.situation and not request.situation.has_notes
        others = [project for project in self.projects if has_none or (project == CHAT) != self._is_for_chat]
        places = [*self.projects, *partitions.of_memories(self.projects), *partitions.of_mirrors(others)]
        for each in query.queries(request.text):
            if self.model and self.model.only_steers(each.text):
                continue
            pool = candidates.gather(
                self.index, self.model, each, places, request.hidden, besides=self._latest(request)
            )
            self._revise(pool, [] if self._is_for_chat else self.projects, merge=True)
            if request.situation:
                request.situation.describe(pool.candidates)
            ids = [candidate.passage.id for candidate in pool.candidates]
            marked = unhelpful.among(self.memories.database, self.model, each, ids)
            set_aside = [ranked for ranked in rank(pool) if ranked.candidate.passage.id in marked] if marked else []
            # These leave the pool, so that they cannot open the gate.
            pool.candidates[:] = [
                candidate
                for candidate in pool.candidates
                if (row := candidate.passage).id not in marked
                and (row.is_memory if only_memories else row.role != roles.DENIAL)
            ]
            yield pool, set_aside

    def line(self, request: RecallRequest, row: Passage) -> str:
        project = partitions.project_of(row)
        name = project if self._is_for_chat or project == CHAT else ""
        if row.is_memory and request.situation:
            return lines.of_memory(request.situation, self.memories.find(row.id), name)
        return lines.of_row(self.index.catalog, row, name, request.situation)

    def search(self, text: str, limit: int, here: Sequence[str], period: Period | None = None) -> list[Ranked]:
        """Rank with no gate, for an explicit search. Only the overrides of the projects `here` apply."""
        places = [*self.projects, *partitions.of_memories(self.projects), *partitions.of_mirrors(self.projects)]
        among = self.index.catalog.keys_between(places, *period) if period else None
        pool = candidates.gather(
            self.index, self.model, self._widened(Query.of(text), places), places, limit=limit, among=among
        )
        self._revise(pool, here, merge=False)
        if period:  # Neighbours and successors may be from another time.
            pool.candidates[:] = [each for each in pool.candidates if period.holds(each.passage.time)]
        ranking = rank(pool, is_question=True)
        # Whoever types a word or two wants the lines that have them, however short those are.
        if 0 < len(keywords := set(pool.query.terms)) <= _KEYWORDS:
            for ranked in ranking:
                if keywords.issubset(ranked.candidate.passage.terms.split()):
                    ranked.score += _KEYWORD_BONUS
        return sorted(ranking, key=lambda ranked: -ranked.score)[:limit]

    def nearest_memories(self, text: str) -> list[str]:
        """Return the ids of the memories nearest to the text, in any status."""
        pool = candidates.gather(self.index, self.model, Query.of(text), partitions.of_memories(self.projects))
        return [ranked.candidate.passage.id for ranked in rank(pool)]

    def _latest(self, request: RecallRequest) -> list[int]:
        """Return the keys of the newest memories. Work that goes on from them often has no word in common."""
        ids = memory_queries.latest(self.memories.database, self.projects, _LATEST) if request.situation else []
        return [row.key for row in self.index.catalog.by_ids(ids)] if ids else []

    def _add_rule(self, result: Recall, request: RecallRequest, situation: Situation) -> None:
        """Add the rule that applies before the action that the prompt asks for."""
        rule, packing = triggers.rule_before(situation, request.text), result.packing
        if not rule or rule.id in packing.injected or request.is_in_context(row := partitions.as_row(rule)):
            return
        if unhelpful.among(self.memories.database, self.model, Query.of(request.text), [rule.id]):
            return
        line = lines.of_memory(situation, rule)
        if render.utf16_length(render.block([line, *packing.lines])) <= request.max_chars:
            others = [ranked for ranked in result.ranking if ranked.candidate.passage.id != rule.id]
            result.ranking = [Ranked(Candidate(row, None, None, 0), 0, {"action": 1}, 0), *others]
            result.outcome, packing.reasons[rule.id] = "recalled", INJECTED
            packing.lines.insert(0, line)
            packing.rows.insert(0, row)

    def _revise(self, pool: Pool, here: Sequence[str], merge: bool) -> None:
        def is_in_view(row: Passage) -> bool:
            return row.time <= self.until.get(partitions.project_of(row), row.time)

        current.revise(pool, self.index.catalog, self.memories, self.projects, here, merge)
        pool.candidates[:] = [each for each in pool.candidates if is_in_view(each.passage)]

    def _widened(self, query: Query, places: Sequence[str]) -> Query:
        """Add the pairs that hold each lone Chinese character of the query, since Chinese is indexed in pairs."""
        lone = [term for term in query.terms if len(term) == 1 and is_cjk(term)][:_KEYWORDS]
        pairs = [pair for character in lone for pair in self.index.catalog.terms_holding(places, character)]
        return replace(query, terms=tuple(dict.fromkeys([*query.terms, *pairs])))
