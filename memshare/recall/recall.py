"""The way from a prompt to a block."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from memshare.recall import candidates, current, gate
from memshare.recall.model import Model
from memshare.recall.pack import Packing, pack
from memshare.recall.query import Query, queries
from memshare.recall.rank import Ranked, rank
from memshare.store import shelves
from memshare.store.index import Index
from memshare.store.memories import Memories


@dataclass
class Recall:
    outcome: str
    ranking: list[Ranked] = field(default_factory=list)
    verdict: gate.Verdict | None = None
    packing: Packing = field(default_factory=Packing)


@dataclass(frozen=True)
class Recaller:
    index: Index
    model: Model | None
    memories: Memories
    projects: Sequence[str]

    def recall(self, prompt: str, max_chars: int, hidden: Collection[int] = (), shown: Collection[str] = ()) -> Recall:
        result = Recall("the prompt names no subject")
        places = [*self.projects, *shelves.of_memories(self.projects)]
        for query in queries(prompt):
            pool = candidates.gather(self.index, self.model, query, places, hidden)
            current.revise(pool, self.index.catalog, self.memories, self.projects, self.projects, merge=True)
            ranking = rank(pool)
            verdict = gate.judge(pool, ranking)
            if verdict.is_open:
                packing = pack(query, ranking, max_chars, shown, self.index.catalog.short_id)
                return Recall("recalled" if packing.block else "nothing new to add", ranking, verdict, packing)
            if result.verdict is None:
                result = Recall("nothing is relevant enough", ranking, verdict)
        return result

    def search(self, text: str, limit: int, here: Sequence[str]) -> list[Ranked]:
        """Rank with no gate, for someone who asks. Only the overrides of the projects `here` apply."""
        places = [*self.projects, *shelves.of_memories(self.projects), *shelves.of_auto_memory(self.projects)]
        pool = candidates.gather(self.index, self.model, Query.of(text), places, limit=limit)
        current.revise(pool, self.index.catalog, self.memories, self.projects, here, merge=False)
        return rank(pool)[:limit]

    def nearest_memories(self, text: str) -> list[str]:
        """Their ids, in any status."""
        pool = candidates.gather(self.index, self.model, Query.of(text), shelves.of_memories(self.projects))
        return [ranked.candidate.passage.id for ranked in rank(pool)]
