"""The log of recalls, and the items in it that the user has marked as unhelpful."""

import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import orjson

from memshare.errors import MemshareError
from memshare.store import matches
from memshare.store.database import Database
from memshare.store.sqlite import LIST, as_list

KEPT_DAYS = 30
_OUTCOMES = {
    "recalled": "characters > 0",
    "silent": "characters = 0",
    "marked": "number IN (SELECT recall FROM unhelpful)",
}
_WITH_HOSTS = "(SELECT *, json_extract(why, '$.host') AS host FROM recalls WHERE verdict != '')"


class LoggedLine(NamedTuple):
    """A line as the agent got it."""

    id: str
    heading: str
    text: str
    sources: list[str]  # The sessions whose words it holds.
    is_chosen: bool  # It came a little later, after a language model was asked.
    cause: str = ""  # See recall.reasons.


class LoggedRecall(NamedTuple):
    number: int
    time: float
    session: str
    project: str
    prompt: str
    items: list[str]  # The ids that were injected.
    characters: int
    verdict: str
    seconds: float  # From the start of the hook's process to the reply.
    why: dict[str, Any]
    lines: list[LoggedLine]


class Prompt(NamedTuple):
    number: int
    project: str
    prompt: str
    host: str | None


def add(database: Database, recall: LoggedRecall) -> None:
    encoded = {"number": None, "items": as_list(recall.items), "why": orjson.dumps(recall.why).decode()}
    database.insert("recalls", [recall._asdict() | encoded | {"lines": as_list(map(list, recall.lines))}])


def extend(database: Database, session: str, moment: float, lines: Sequence[LoggedLine], characters: int) -> None:
    """Add lines to the recall of a session's prompt, unless that was not logged."""
    for logged in _select(database, "time = ? AND session = ?", moment, session):
        items, both = (
            as_list([*logged.items, *(line.id for line in lines)]),
            as_list(map(list, [*logged.lines, *lines])),
        )
        update = "UPDATE recalls SET items = ?, lines = ?, characters = characters + ? WHERE number = ?"
        database.run(update, items, both, characters, logged.number)


def erase_lines(database: Database, items: Collection[str], sessions: Collection[str]) -> None:
    """Erase the text of the logged lines that are these items, or that hold words of these sessions."""
    for logged in _select(database, "lines != '[]'"):
        kept = [line for line in logged.lines if line.id not in items and not set(line.sources).intersection(sessions)]
        if kept != logged.lines:
            database.run("UPDATE recalls SET lines = ? WHERE number = ?", as_list(map(list, kept)), logged.number)


def select(database: Database, session: str | None = None) -> list[LoggedRecall]:
    return _select(database, "?1 IS NULL OR session = ?1", session)


def get(database: Database, number: int) -> LoggedRecall:
    if not (logged := _select(database, "number = ?", number)):
        raise MemshareError("That recall is no longer in the log.")
    return logged[0]


def prompts(database: Database, projects: Sequence[str], outcome: str) -> list[Prompt]:
    """List the prompts that fit the filters, newest first. An empty filter lets all through."""
    condition = f"(? OR project IN {LIST}) AND {_OUTCOMES.get(outcome, '1')} ORDER BY number DESC"
    return database.rows(Prompt, _WITH_HOSTS, condition, not projects, as_list(projects))


def projects(database: Database) -> list[str]:
    return database.column("SELECT DISTINCT project FROM recalls WHERE verdict != ''")


def costs(database: Database, start: float, end: float) -> list[tuple[int, float]]:
    """Return the characters and the seconds of each recall in the span."""
    return database.run("SELECT characters, seconds FROM recalls WHERE time >= ? AND time < ?", start, end)


def injected_in(database: Database, session: str) -> list[str]:
    return database.column("SELECT value FROM recalls, json_each(items) WHERE session = ?", session)


def mark(database: Database, number: int, items: Iterable[str], is_unhelpful: bool) -> None:
    """Mark or unmark items of a recall. It stays in the log while it has a mark, and the item's match is voided."""
    logged = get(database, number)
    with database.transaction():
        for item in set(items).intersection(logged.items):
            database.run("DELETE FROM unhelpful WHERE recall = ? AND item = ?", number, item)
            if is_unhelpful:
                database.insert("unhelpful", [{"item": item, "recall": number}])
                matches.void(database, item, logged.time)


def marked_in(database: Database, number: int | None) -> list[str]:
    return database.column("SELECT item FROM unhelpful WHERE recall = ?", number)


def marks(database: Database, limit: int = 200) -> list[tuple[str, str]]:
    """Return the prompt and the item of the last marks, newest first."""
    select = "SELECT prompt, item FROM unhelpful CROSS JOIN recalls ON number = recall"
    return database.run(f"{select} ORDER BY number DESC LIMIT ?", limit)


def age_out(database: Database) -> None:
    """Drop the old rows of this log, and of the other tables that are kept for the same time."""
    oldest = time.time() - KEPT_DAYS * 86400
    with database.transaction():
        database.run("DELETE FROM recalls WHERE time < ? AND number NOT IN (SELECT recall FROM unhelpful)", oldest)
        database.run("DELETE FROM unhelpful WHERE recall NOT IN (SELECT number FROM recalls)")
        for table in ("shown", "model_calls", "usage"):
            database.run(f"DELETE FROM {table} WHERE time < ?", oldest)
        # Each item keeps its last row, since the chat may have written it down.
        last_rows = "SELECT max(rowid) FROM loans GROUP BY item"
        database.run(f"DELETE FROM loans WHERE time < ? AND rowid NOT IN ({last_rows})", oldest)


def erase(database: Database, numbers: Iterable[int], sessions: Iterable[str]) -> None:
    """Remove these prompts, and the record of which memories these sessions' prompts matched.

    Each prompt leaves a row with no verdict, which holds only its time and its costs.
    """
    emptied = "session = '', project = '', prompt = '', items = '[]', verdict = '', why = '{}', lines = '[]'"
    database.run(f"UPDATE recalls SET {emptied} WHERE number IN {LIST}", as_list(numbers))
    database.run("DELETE FROM unhelpful WHERE recall IN (SELECT number FROM recalls WHERE verdict = '')")
    database.run(f"DELETE FROM matches WHERE session IN {LIST}", as_list(sessions))


def _select(database: Database, condition: str, *parameters: object) -> list[LoggedRecall]:
    rows: list[Any] = database.rows(LoggedRecall, "recalls", f"verdict != '' AND ({condition})", *parameters)
    lines = ([LoggedLine(*line) for line in orjson.loads(row.lines)] for row in rows)
    return [row._replace(items=orjson.loads(row.items), why=orjson.loads(row.why), lines=next(lines)) for row in rows]
