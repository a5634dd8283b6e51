"""Find text by the words that a user types into a filter. Unlike a search, this needs every word, and ranks nothing."""

from collections.abc import Sequence

from memshare.index.catalog import Catalog, Passage
from memshare.store.sqlite import LIST, as_list
from memshare.text.terms import simplified

_MOST_WORDS = 20


def of_query(query: str) -> list[str]:
    return _folded(query).split()


def are_in(text: str, words: Sequence[str]) -> bool:
    return not words or all(map(_folded(text).__contains__, words))


def first_by_session(catalog: Catalog, query: str, projects: Sequence[str]) -> dict[str, Passage]:
    """Return each session's first passage with all the words, in these projects or else in all."""
    spellings = [(word, _folded(word)) for word in query.split()[:_MOST_WORDS]]
    # SQLite folds only ASCII, but the terms are folded in every script.
    holds = " AND ".join(["(instr(lower(text), lower(?)) OR instr(terms, ?))"] * len(spellings))
    first = (
        f"SELECT min(key) FROM passages WHERE id GLOB 'p*' AND (? OR project IN {LIST}) AND {holds} GROUP BY session"
    )
    values = [not projects, as_list(projects), *(spelling for both in spellings for spelling in both)]
    return {passage.session: passage for passage in catalog.select(f"key IN ({first})", *values)}


def _folded(text: str) -> str:
    return simplified(text).casefold()
