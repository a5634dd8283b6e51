"""The index's rows: each passage, memory and commit, with its terms and its vector. All of it can be rebuilt."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from memshare.index import commits, turns
from memshare.store.ids import find_by_prefix
from memshare.store.sqlite import LIST, SqliteFile, as_list
from memshare.text.terms import is_cjk

# Raise this when passages, terms or the tables change. An index of another format is rebuilt.
FORMAT = 5
SHORTEST_ID = 7
MEMORY_CURSOR = "*memories"  # In place of a session, for the revision of the memories that are indexed.
# The kinds of row. A memory that mirrors an agent's own note has its origin as its kind.
PASSAGE, MEMORY, COMMIT = "passage", "memory", "commit"
# These are counted like terms, so that a partition's size, and how much of it is CJK, cost one look-up.
EVERY_ROW, CJK_ROW = "*", "*cjk"

_SCHEMA = """
    CREATE TABLE passages (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        project TEXT NOT NULL,
        session TEXT NOT NULL,
        message TEXT NOT NULL,
        speaker TEXT NOT NULL,
        time REAL NOT NULL,
        text TEXT NOT NULL,
        terms TEXT NOT NULL,
        turn INTEGER NOT NULL,
        position INTEGER NOT NULL,
        place INTEGER NOT NULL,
        heading TEXT NOT NULL,
        via TEXT NOT NULL,
        branch TEXT NOT NULL,
        role TEXT NOT NULL,
        is_final INTEGER NOT NULL
    );
    CREATE INDEX passages_by_session ON passages (session, position);
    CREATE INDEX passages_by_turn ON passages (session, turn);
    CREATE INDEX passages_by_message ON passages (message, time);
    CREATE INDEX message_times ON passages (time) WHERE place = 0 AND kind = 'passage';
    CREATE TABLE vectors (number INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER NOT NULL UNIQUE, vector BLOB NOT NULL);
    CREATE TABLE unembedded (key INTEGER PRIMARY KEY, time REAL NOT NULL);
    CREATE INDEX unembedded_by_time ON unembedded (time);
    CREATE TABLE removed (key INTEGER PRIMARY KEY);
    CREATE TABLE term_counts (
        kind TEXT NOT NULL, project TEXT NOT NULL, term TEXT NOT NULL, rows INTEGER NOT NULL,
        PRIMARY KEY (project, kind, term)
    ) WITHOUT ROWID;
    CREATE INDEX partition_sizes ON term_counts (term, rows) WHERE term = '*';
    CREATE TABLE cursors (session TEXT PRIMARY KEY, size INTEGER NOT NULL);
    CREATE TABLE state (model TEXT NOT NULL, generation INTEGER NOT NULL);
    INSERT INTO state VALUES ('', 0)
"""


class Partition(NamedTuple):
    """One project's rows of one kind. Terms are counted in each apart. Core and user memories have the project ""."""

    kind: str
    project: str


class Passage(NamedTuple):
    """A row of the catalog. A memory or a commit is its own session and message."""

    key: int  # Local to this index; 0 until stored.
    id: str
    kind: str
    project: str
    session: str
    message: str
    speaker: str  # Who said it, a memory's type, or a commit's author.
    time: float
    text: str
    terms: str
    turn: int = 0  # Within the session.
    position: int = 0  # Within the session.
    place: int = 0  # Within the message.
    heading: str = ""
    via: str = ""  # As in its entry, and so is the branch.
    branch: str = ""
    role: str = ""  # Why it is never quoted, if so. See capture/roles.py.
    is_final: bool = False  # It is in the assistant's last message of its turn.

    @property
    def is_memory(self) -> bool:
        return self.kind not in (PASSAGE, COMMIT)

    @property
    def titled_text(self) -> str:
        """The text that is embedded. A commit's heading has its files and functions, and matters less."""
        return f"{self.text}\n{self.heading}" if self.kind == COMMIT else titled(self.heading, self.text)


_COLUMNS = Passage._fields[1:]
_INSERT = f"INSERT OR IGNORE INTO passages ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"


def titled(heading: str, text: str) -> str:
    return text if heading in text else f"{heading}: {text}"


class Catalog(SqliteFile):
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        super().__init__(folder / "passages.db")
        if self.version() == 0:
            with self.transaction():
                if self.version() == 0:  # Another process may have got here first.
                    for schema in (_SCHEMA, turns.SCHEMA, commits.SCHEMA):
                        self.run_script(schema)
                    self.set_version(FORMAT)
        self.turns, self.commits = turns.Turns(self), commits.Commits(self)

    def add(self, passages: Iterable[Passage]) -> None:
        added = []
        for passage in passages:
            if key := self.value(f"{_INSERT} RETURNING key", *passage[1:]):
                self.run("INSERT INTO unembedded (key, time) VALUES (?, ?)", key, passage.time)
                added.append(passage)
        self._count_terms(added, 1)

    def remove(self, passages: Sequence[Passage]) -> None:
        keys = as_list(passage.key for passage in passages)
        for table in ("passages", "vectors", "unembedded"):
            self.run(f"DELETE FROM {table} WHERE key IN {LIST}", keys)
        self.run(f"INSERT OR IGNORE INTO removed {LIST[1:-1]}", keys)
        counted = self._count_terms(passages, -1)
        self.run_many("DELETE FROM term_counts WHERE kind = ? AND project = ? AND term = ? AND rows <= 0", counted)

    def removed(self) -> list[int]:
        """Return the keys of the rows that are gone from here, and may still be in the search tables."""
        return self.column("SELECT key FROM removed")

    def clear_removed(self, keys: Iterable[int]) -> None:
        self.run(f"DELETE FROM removed WHERE key IN {LIST}", as_list(keys))

    def _count_terms(self, passages: Iterable[Passage], step: int) -> Iterable[tuple[str, str, str]]:
        counts: Counter[tuple[str, str, str]] = Counter()
        for passage in passages:
            terms = {EVERY_ROW, *passage.terms.split()}
            if not passage.terms.isascii() and any(map(is_cjk, terms)):
                terms.add(CJK_ROW)
            counts.update((passage.kind, passage.project, term) for term in terms)
        self.run_many(
            "INSERT INTO term_counts VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET rows = rows + excluded.rows",
            ((*counted, step * count) for counted, count in counts.items()),
        )
        return counts

    def term_counts(
        self, kinds: Iterable[str], projects: Iterable[str], terms: Iterable[str]
    ) -> dict[Partition, Counter[str]]:
        """Count the rows that hold each term, in each of these partitions that has any rows."""
        select = f"SELECT * FROM term_counts WHERE kind IN {LIST} AND project IN {LIST} AND term IN {LIST}"
        found = self.run(select, as_list(kinds), as_list(projects), as_list([EVERY_ROW, CJK_ROW, *terms]))
        counts: dict[Partition, Counter[str]] = defaultdict(Counter)
        for kind, project, term, rows in found:
            counts[Partition(kind, project)][term] = rows
        return dict(counts)

    def terms_holding(self, projects: Iterable[str], text: str) -> list[str]:
        select = f"SELECT DISTINCT term FROM term_counts WHERE project IN {LIST} AND instr(term, ?)"
        return self.column(select, as_list(projects), text)

    def sizes(self) -> dict[Partition, int]:
        found = self.run(f"SELECT kind, project, rows FROM term_counts WHERE term = '{EVERY_ROW}'")
        return {Partition(kind, project): rows for kind, project, rows in found}

    def projects(self) -> dict[str, int]:
        """Return the number of passages of each project that has any."""
        return {project: rows for (kind, project), rows in self.sizes().items() if kind == PASSAGE}

    def all_projects(self) -> set[str]:
        """Return the projects that have rows of any kind."""
        return {project for _, project in self.sizes()} - {""}

    def select(self, condition: str, *parameters: object) -> list[Passage]:
        return self.rows(Passage, "passages", condition, *parameters)

    def by_ids(self, ids: Iterable[str]) -> list[Passage]:
        return self.select(f"id IN {LIST}", as_list(ids))

    def by_keys(self, keys: Iterable[int]) -> list[Passage]:
        return self.select(f"key IN {LIST}", as_list(keys))

    def of_messages(self, messages: Iterable[str]) -> list[Passage]:
        return self.select(f"message IN {LIST} ORDER BY key", as_list(messages))

    def of_turns(self, session: str, numbers: Iterable[int]) -> list[Passage]:
        return self.select(f"session = ? AND turn IN {LIST}", session, as_list(numbers))

    def of_session(self, session: str, limit: int = -1) -> list[Passage]:
        return self.select("session = ? ORDER BY position LIMIT ?", session, limit)

    def last_of_session(self, session: str, limit: int = 1) -> list[Passage]:
        return self.select("session = ? ORDER BY position DESC LIMIT ?", session, limit)

    def latest(self, kind: str, projects: Iterable[str], limit: int) -> list[Passage]:
        return self.select(f"kind = ? AND project IN {LIST} ORDER BY time DESC LIMIT ?", kind, as_list(projects), limit)

    def count_messages(self, start: float, end: float) -> int:
        select = f"SELECT count(*) FROM passages WHERE place = 0 AND kind = '{PASSAGE}' AND time >= ? AND time < ?"
        return int(self.value(select, start, end))

    def mark_final(self, session: str, first_turn: int) -> None:
        """Mark the assistant's last message in each turn from this one on."""
        replies = "session = ?1 AND turn >= ?2 AND speaker = 'assistant' AND via = ''"
        last = f"SELECT message, max(position) FROM passages WHERE {replies} GROUP BY turn"
        marking = f"UPDATE passages SET is_final = message IN (SELECT message FROM ({last})) WHERE {replies}"
        self.run(marking, session, first_turn)

    def with_vectors(self, keys: Iterable[int]) -> list[tuple[Passage, bytes | None]]:
        select = f"SELECT passages.*, vector FROM passages LEFT JOIN vectors USING (key) WHERE key IN {LIST}"
        return [(Passage._make(row[:-1]), row[-1]) for row in self.run(select, as_list(keys))]

    def keys_around(self, keys: Iterable[int], before: int, after: int) -> set[int]:
        near = "near.session = seed.session AND near.position BETWEEN seed.position - ? AND seed.position + ?"
        joined = f"passages seed JOIN passages near ON {near} AND near.project = seed.project"
        return set(self.column(f"SELECT near.key FROM {joined} WHERE seed.key IN {LIST}", before, after, as_list(keys)))

    def keys_of_session(self, session: str, since: float, limit: int) -> set[int]:
        """Return the keys of the session's last passages, as far as they were said after a time."""
        last = "SELECT key, time FROM passages WHERE session = ? ORDER BY position DESC LIMIT ?"
        return set(self.column(f"SELECT key FROM ({last}) WHERE time > ?", session, limit, since))

    def keys_of_messages(self, messages: Iterable[str], since: float) -> set[int]:
        select = f"SELECT key FROM passages WHERE message IN {LIST} AND time > ?"
        return set(self.column(select, as_list(messages), since))

    def keys_between(self, projects: Iterable[str], start: float, end: float) -> set[int]:
        select = f"SELECT key FROM passages WHERE project IN {LIST} AND time >= ? AND time < ?"
        return set(self.column(select, as_list(projects), start, end))

    def containing(self, text: str) -> list[Passage]:
        """Return the rows that hold the text, whatever the case of its ASCII letters."""
        return self.select("instr(lower(text), lower(?))", text)

    def find(self, prefix: str) -> Passage:
        return find_by_prefix(self.select, prefix)

    def starting_with(self, prefix: str) -> list[Passage]:
        return self.select("id >= ? AND id < ? LIMIT 2", prefix, prefix + "~") if prefix else []

    def short_id(self, full_id: str) -> str:
        collision = "SELECT 1 FROM passages WHERE id >= ?1 AND id < ?1 || '~' AND id != ?2"
        prefixes = (full_id[:length] for length in range(SHORTEST_ID, len(full_id)))
        return next((prefix for prefix in prefixes if not self.value(collision, prefix, full_id)), full_id)

    def cursor(self, session: str) -> int:
        """Return how much of the session's file is indexed."""
        return int(self.value("SELECT size FROM cursors WHERE session = ?", session) or 0)

    def set_cursor(self, session: str, size: int) -> None:
        self.insert("cursors", [{"session": session, "size": size}], "REPLACE")

    def drop_cursor(self, session: str) -> None:
        self.run("DELETE FROM cursors WHERE session = ?", session)

    def sessions(self) -> set[str]:
        return set(self.column("SELECT session FROM cursors")) - {MEMORY_CURSOR}

    def unembedded(self, limit: int) -> list[Passage]:
        return self.select("key IN (SELECT key FROM unembedded ORDER BY time DESC LIMIT ?)", limit)

    def count_unembedded(self) -> int:
        return int(self.value("SELECT count(*) FROM unembedded"))

    def add_vectors(self, vectors: Sequence[tuple[int, bytes]]) -> None:
        with self.transaction():
            self.run_many("INSERT INTO vectors (key, vector) VALUES (?, ?)", vectors)
            self.run(f"DELETE FROM unembedded WHERE key IN {LIST}", as_list(key for key, _ in vectors))

    def reuse_vectors(self, removed: Iterable[tuple[Passage, bytes | None]], added: Iterable[Passage]) -> None:
        vectors = {passage.titled_text: vector for passage, vector in removed if vector}
        self.add_vectors([(row.key, vectors[row.titled_text]) for row in added if row.titled_text in vectors])

    def use_model(self, fingerprint: str) -> None:
        """Drop the vectors if the model has changed. Those of two models cannot be compared, even at the same size."""
        if self.model() != fingerprint:
            with self.transaction():
                self.run("DELETE FROM vectors")
                self.run("INSERT OR IGNORE INTO unembedded (key, time) SELECT key, time FROM passages")
                self.run("UPDATE state SET model = ?", fingerprint)
                self.start_generation()

    def last_number(self, table: str) -> int:
        """Return the highest row number that the table has ever used."""
        return int(self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0)

    def model(self) -> str:
        return str(self.value("SELECT model FROM state"))

    def generation(self) -> int:
        return int(self.value("SELECT generation FROM state"))

    def start_generation(self) -> None:
        """Make the next refresh rewrite the search tables, with nothing of the old ones left on disk."""
        self.run("UPDATE state SET generation = generation + 1")
