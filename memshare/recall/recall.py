"""The way from a prompt to a block."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from memshare.recall import candidates, gate
from memshare.recall.model import Model
from memshare.recall.pack import Packing, pack
from memshare.recall.query import Query, queries
from memshare.recall.rank import Ranked, rank
from memshare.store.index import Index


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
    projects: Sequence[str]

    def recall(self, prompt: str, max_chars: int, hidden: Collection[int] = (), shown: Collection[str] = ()) -> Recall:
        result = Recall("the prompt names no subject")
        for query in queries(prompt):
            pool = candidates.gather(self.index, self.model, query, self.projects, hidden)
            ranking = rank(pool)
            verdict = gate.judge(pool, ranking)
            if verdict.is_open:
                packing = pack(query, ranking, max_chars, shown, self.index.catalog.short_id)
                return Recall("recalled" if packing.block else "nothing new to add", ranking, verdict, packing)
            if result.verdict is None:
                result = Recall("nothing is relevant enough", ranking, verdict)
        return result

    def search(self, text: str, limit: int) -> list[Ranked]:
        """Rank with no gate, for someone who asks."""
        return rank(candidates.gather(self.index, self.model, Query.of(text), self.projects, limit=limit))[:limit]
