"""The keys of the records that the hub is known to hold, and in whose table."""

from collections.abc import Iterable

from memshare.store.database import Database
from memshare.store.sqlite import LIST, as_list


def add(database: Database, writer: str, keys: Iterable[str]) -> None:
    database.insert("hub_items", [{"key": key, "writer": writer} for key in keys], "IGNORE")


def among(database: Database, keys: Iterable[str], but_for: Iterable[str] = ()) -> set[str]:
    """Return those of the keys that the hub holds, ignoring the tables of the writers in `but_for`."""
    select = f"SELECT key FROM hub_items WHERE key IN {LIST} AND writer NOT IN {LIST}"
    return set(database.column(select, as_list(keys), as_list(but_for)))


def drop_writers(database: Database, writers: Iterable[str]) -> None:
    database.run(f"DELETE FROM hub_items WHERE writer IN {LIST}", as_list(writers))


def keep_writers(database: Database, writers: Iterable[str]) -> None:
    database.run(f"DELETE FROM hub_items WHERE writer NOT IN {LIST}", as_list(writers))
