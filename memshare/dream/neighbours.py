"""Find the memories that are about the same thing, by the rare terms they share, at a bounded cost for each."""

import bisect
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

from memshare.store.memories import Memory
from memshare.text import similarity

_RAREST_TERMS = 6
_REACH = 15  # Of the memories that hold a term, this many before and after are looked at.
_MOST = 8
_RELATED = 0.25


class Neighbours:
    def __init__(self, memories: Iterable[Memory]) -> None:
        """Index the memories, which must come oldest first."""
        self._memories = list(memories)
        self._terms = [similarity.term_set(each.text) for each in self._memories]
        self._holders: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, memory in enumerate(self._memories):
            for term in self._terms[number]:
                self._holders[memory.project, term].append(number)
        self._numbers = {memory.id: number for number, memory in enumerate(self._memories)}
        self._nearest = cache(self._find)

    def related(self, id: str, likeness: float = _RELATED) -> list[str]:
        """Return the nearest memories that are at least this alike. They are never from another project."""
        return [other for score, other in self._nearest(id) if score >= likeness]

    def _find(self, id: str) -> list[tuple[float, str]]:
        number = self._numbers[id]
        others = [other for other, _ in self._count_shared(number).most_common(2 * _MOST)]
        text = self._memories[number].text
        scored = [(similarity.likeness(text, self._memories[other].text), self._memories[other].id) for other in others]
        return heapq.nlargest(_MOST, scored)

    def _count_shared(self, number: int) -> Counter[int]:
        shared: Counter[int] = Counter()
        for project in dict.fromkeys([self._memories[number].project, ""]):
            lists = [self._holders.get((project, term), []) for term in sorted(self._terms[number])]
            for holders in sorted((each for each in lists if each and each != [number]), key=len)[:_RAREST_TERMS]:
                at = bisect.bisect_left(holders, number)
                shared.update(holders[max(0, at - _REACH) : at + _REACH + 1])
        del shared[number]
        return shared
