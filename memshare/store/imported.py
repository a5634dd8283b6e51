"""Drop the rows of sessions and summaries that an import added, as if they had never been seen."""

from collections.abc import Iterable, Sequence

from memshare.store.database import Database
from memshare.store.sqlite import LIST, as_list


def drop(database: Database, sessions: Sequence[str], summaries: Iterable[tuple[str, str]]) -> None:
    """`summaries` has the session and the project of each."""
    for table, column in (("sessions", "id"), ("messages", "session"), ("distill_queue", "session")):
        database.run(f"DELETE FROM {table} WHERE {column} IN {LIST}", as_list(sessions))
    database.run_many("DELETE FROM summaries WHERE session = ? AND project = ?", summaries)
