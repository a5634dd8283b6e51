"""Find text by the words that a user types into a filter. Unlike a search, this needs every word, and ranks nothing."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from memshare.index.catalog import PASSAGE, Catalog, Passage
from memshare.store.sqlite import LIST, as_list
from memshare.text.terms import simplified

_MOST_WORDS = 12


def of_query(query: str) -> list[str]:
    return _folded(query).split()


def are_in(text: str, words: Sequence[str]) -> bool:
    return not words or all(map(_folded(text).__contains__, words))


def sessions_with(
    catalog: Catalog, query: str, projects: Sequence[str], counts: Callable[[str], bool] = bool
) -> dict[str, Passage | None]:
    """Return the sessions that have each word somewhere: in a message, a branch's name or an edited file's path.

    Each comes with its first passage that has the most words. With no projects, all are searched. A text that has
    a word is passed over unless it `counts`.
    """
    in_projects, found = f"(?1 OR project IN {LIST.replace('?', '?2')})", None
    hits: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for word in query.split()[:_MOST_WORDS]:
        # SQLite folds only ASCII, but the terms are folded in every script.
        values = not projects, as_list(projects), word, _folded(word)
        has_word = f"kind = '{PASSAGE}' AND {in_projects} AND (instr(lower(text), lower(?3)) OR instr(terms, ?4))"
        rows = catalog.run(f"SELECT session, key, text FROM passages WHERE {has_word}", *values)
        said = [(session, key) for session, key, text in rows if counts(text)]
        named = catalog.run(
            f"SELECT session, branch FROM visits WHERE {in_projects} AND instr(lower(branch), ?4) UNION "
            f"SELECT session, text FROM steps WHERE kind = 'edit' AND {in_projects} AND instr(lower(text), lower(?3))",
            *values,
        )
        having = {session for session, text in named if counts(text)} | {session for session, _ in said}
        found = having if found is None else found & having
        for session, key in said:
            hits[session][key] += 1
    best = [
        max(hits[session].items(), key=lambda hit: (hit[1], -hit[0]))[0] for session in found or () if hits[session]
    ]
    return dict.fromkeys(found or ()) | {row.session: row for row in catalog.by_keys(best)}


def _folded(text: str) -> str:
    return simplified(text).casefold()
