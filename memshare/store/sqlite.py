"""One SQLite file, shared by the server's threads."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar, cast

import orjson

Row = TypeVar("Row", bound=NamedTuple)
OnConflict = Literal["ABORT", "IGNORE", "REPLACE"]

# `column IN {LIST}` with as_list(values) as its parameter takes any number of values.
LIST = "(SELECT value FROM json_each(?))"
WAIT_SECONDS = 10  # For the write lock.


def as_list(values: Iterable[object]) -> str:
    return orjson.dumps(list(values)).decode()


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._threads = threading.local()

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._threads, "connection"):
            connection = sqlite3.connect(self.path, timeout=WAIT_SECONDS, isolation_level=None)
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
                "PRAGMA journal_size_limit = 1000000; PRAGMA temp_store = MEMORY"
            )
            self._threads.connection = connection
        return cast(sqlite3.Connection, self._threads.connection)

    def close(self) -> None:
        """Close this thread's connection."""
        self._connection.close()
        del self._threads.connection

    def run(self, statement: str, *parameters: object) -> list[Any]:
        return self._connection.execute(statement, parameters).fetchall()

    def run_many(self, statement: str, rows: Iterable[Any]) -> None:
        self._connection.executemany(statement, rows)

    def insert(self, table: str, rows: Sequence[Mapping[str, object]], on_conflict: OnConflict = "ABORT") -> None:
        """Add rows, each of which names its columns."""
        if rows:
            columns, values = ", ".join(rows[0]), ", ".join(f":{name}" for name in rows[0])
            self.run_many(f"INSERT OR {on_conflict} INTO {table} ({columns}) VALUES ({values})", rows)

    def rows(self, kind: type[Row], table: str, condition: str = "1", *parameters: object) -> list[Row]:
        """Select into named tuples, whose fields are the columns."""
        select = f"SELECT {', '.join(kind._fields)} FROM {table} WHERE {condition}"
        return list(map(kind._make, self.run(select, *parameters)))

    def row(self, kind: type[Row], table: str, condition: str, *parameters: object) -> Row | None:
        return next(iter(self.rows(kind, table, condition, *parameters)), None)

    def column(self, statement: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.run(statement, *parameters)]

    def value(self, statement: str, *parameters: object) -> Any:
        return next(iter(self.column(statement, *parameters)), None)

    @contextmanager
    def transaction(self, wait_seconds: float = WAIT_SECONDS) -> Iterator[None]:
        if self._connection.in_transaction:
            yield
            return
        self.run(f"PRAGMA busy_timeout = {int(wait_seconds * 1000)}")
        try:
            self.run("BEGIN IMMEDIATE")
        finally:
            self.run(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")
        with self._connection:
            yield

    def run_script(self, statements: str) -> None:
        """Run statements that each end a line with a semicolon. Unlike `executescript`, this commits nothing."""
        for statement in statements.split(";\n"):
            self.run(statement)

    def set_version(self, version: int) -> None:
        self.run(f"PRAGMA user_version = {version}")

    def version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def is_intact(self) -> bool:
        try:
            return bool(self.value("PRAGMA quick_check") == "ok")
        except sqlite3.DatabaseError:
            return False

    def scrub(self) -> bool:
        """Remove all traces of deleted rows from the file and its write-ahead log. False if a reader prevents it."""
        self.run("VACUUM")  # `secure_delete` misses the copies that SQLite leaves when it moves rows between pages.
        return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
