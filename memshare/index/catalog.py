"""The index's rows: each passage with its terms and its vector. All of it can be rebuilt."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from memshare.index import steps
from memshare.store.ids import find_by_prefix
from memshare.store.sqlite import LIST, SqliteFile, as_list
from memshare.text.terms import is_cjk

# Raise this when passages, terms or the tables below change. An index of another format is rebuilt.
FORMAT = 3
SHORTEST_ID = 7
MEMORY_CURSOR = "*memories"  # In place of a session, for the revision of the memories that are indexed.
# Counted for each passage like a term, so that a project's size, and how much of it is CJK, cost one look-up.
EVERY_PASSAGE = "*"
CJK_PASSAGE = "*cjk"
# The prefixes of partition names, which no project's id can start with. See partitions.py.
MEMORY_PARTITION, MIRROR_PARTITION = " memory:", " mirror:"

_SCHEMA = """
    CREATE TABLE passages (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        project TEXT NOT NULL,
        session TEXT NOT NULL,
        message TEXT NOT NULL,
        kind TEXT NOT NULL,
        time REAL NOT NULL,
        exchange INTEGER NOT NULL,
        position INTEGER NOT NULL,
        place INTEGER NOT NULL,
        heading TEXT NOT NULL,
        text TEXT NOT NULL,
        terms TEXT NOT NULL,
        via TEXT NOT NULL,
        branch TEXT NOT NULL,
        role TEXT NOT NULL,
        is_final INTEGER NOT NULL,
        corrects INTEGER NOT NULL
    );
    CREATE INDEX corrections ON passages (session, exchange, position) WHERE corrects;
    CREATE INDEX passages_by_session ON passages (session, position);
    CREATE INDEX passages_by_message ON passages (message, time);
    CREATE INDEX message_times ON passages (time) WHERE place = 0 AND id GLOB 'p*';
    CREATE TABLE vectors (number INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER NOT NULL UNIQUE, vector BLOB NOT NULL);
    CREATE TABLE unembedded (key INTEGER PRIMARY KEY, time REAL NOT NULL);
    CREATE INDEX unembedded_by_time ON unembedded (time);
    CREATE TABLE term_counts (
        project TEXT NOT NULL, term TEXT NOT NULL, passages INTEGER NOT NULL, PRIMARY KEY (project, term)
    ) WITHOUT ROWID;
    CREATE INDEX project_sizes ON term_counts (term, passages) WHERE term = '*';
    CREATE TABLE cursors (session TEXT PRIMARY KEY, size INTEGER NOT NULL);
    CREATE TABLE state (model TEXT NOT NULL, generation INTEGER NOT NULL);
    INSERT INTO state VALUES ('', 0)
"""


class Passage(NamedTuple):
    key: int  # Local to this index; 0 until stored.
    id: str
    project: str
    session: str
    message: str
    kind: str  # Who said it, or a memory's type.
    time: float
    exchange: int  # A prompt and all that answers it share this number within their session.
    position: int  # Within the session.
    place: int  # Within the message.
    heading: str
    text: str
    terms: str
    via: str = ""  # As in its entry, and so is the branch.
    branch: str = ""
    role: str = ""  # Why it is never injected, if so. See capture/roles.py.
    is_final: bool = False  # It is in the assistant's last message of its exchange.
    corrects: bool = False  # It opens a message that objects to a reply, or takes one back.

    @property
    def is_memory(self) -> bool:
        return self.id[0] == "m"

    @property
    def titled_text(self) -> str:
        return titled(self.heading, self.text)


_COLUMNS = Passage._fields[1:]
_INSERT = f"INSERT OR IGNORE INTO passages ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"


def is_partition(name: str) -> bool:
    return name.startswith((MEMORY_PARTITION, MIRROR_PARTITION))


def titled(heading: str, text: str) -> str:
    return text if heading in text else f"{heading}: {text}"


class Catalog(SqliteFile):
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        super().__init__(folder / "passages.db")
        if self.version() == 0:
            with self.transaction():
                if self.version() == 0:  # Another process may have got here first.
                    self.run_script(f"{_SCHEMA};\n{steps.SCHEMA}")
                    self.set_version(FORMAT)
        self.steps = steps.Steps(self)

    def add(self, passages: Sequence[Passage]) -> None:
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
        self._count_terms(passages, -1)
        projects = as_list({passage.project for passage in passages})
        self.run(f"DELETE FROM term_counts WHERE project IN {LIST} AND passages <= 0", projects)

    def _count_terms(self, passages: Iterable[Passage], step: int) -> None:
        counts: Counter[tuple[str, str]] = Counter()
        for passage in passages:
            terms = {EVERY_PASSAGE, *passage.terms.split()}
            if not passage.terms.isascii() and any(map(is_cjk, terms)):
                terms.add(CJK_PASSAGE)
            counts.update((passage.project, term) for term in terms)
        self.run_many(
            "INSERT INTO term_counts (project, term, passages) VALUES (?, ?, ?) "
            "ON CONFLICT DO UPDATE SET passages = passages + excluded.passages",
            ((project, term, step * count) for (project, term), count in counts.items()),
        )

    def term_counts(self, projects: Sequence[str], terms: Iterable[str]) -> Counter[str]:
        select = f"SELECT term, sum(passages) FROM term_counts WHERE project IN {LIST} AND term IN {LIST} GROUP BY term"
        return Counter(dict(self.run(select, as_list(projects), as_list([EVERY_PASSAGE, CJK_PASSAGE, *terms]))))

    def terms_holding(self, projects: Sequence[str], text: str) -> list[str]:
        select = f"SELECT term FROM term_counts WHERE project IN {LIST} AND instr(term, ?)"
        return self.column(select, as_list(projects), text)

    def select(self, condition: str, *parameters: object) -> list[Passage]:
        return self.rows(Passage, "passages", condition, *parameters)

    def by_ids(self, ids: Iterable[str]) -> list[Passage]:
        return self.select(f"id IN {LIST}", as_list(ids))

    def by_keys(self, keys: Iterable[int]) -> list[Passage]:
        return self.select(f"key IN {LIST}", as_list(keys))

    def of_session(self, session: str, limit: int = -1) -> list[Passage]:
        return self.select("session = ? ORDER BY position LIMIT ?", session, limit)

    def last_of_session(self, session: str, limit: int = 1) -> list[Passage]:
        return self.select("session = ? ORDER BY position DESC LIMIT ?", session, limit)

    def count_in_session(self, session: str) -> int:
        return int(self.value("SELECT count(*) FROM passages WHERE session = ?", session))

    def mark_final(self, session: str, first_exchange: int) -> None:
        """Mark the assistant's last message in each exchange from this one on."""
        replies = "session = ?1 AND exchange >= ?2 AND kind = 'assistant' AND via = ''"
        last = f"SELECT message, max(position) FROM passages WHERE {replies} GROUP BY exchange"
        marking = f"UPDATE passages SET is_final = message IN (SELECT message FROM ({last})) WHERE {replies}"
        self.run(marking, session, first_exchange)

    def has_correction_after(self, passage: Passage) -> bool:
        """Tell whether one follows in the passage's exchange or the next."""
        select = "SELECT 1 FROM passages WHERE session = ?1 AND corrects AND exchange IN (?2, ?2 + 1) AND position > ?3"
        return bool(self.value(select, passage.session, passage.exchange, passage.position))

    def openings_after(self, passage: Passage, exchanges: int) -> list[Passage]:
        """Return the first passage of each later message, up to some exchanges later."""
        condition = "session = ? AND position > ? AND place = 0 AND exchange <= ? ORDER BY position"
        return self.select(condition, passage.session, passage.position, passage.exchange + exchanges)

    def nearest_in_time(self, projects: Sequence[str], moment: float, most_seconds: float) -> list[Passage]:
        condition = f"project IN {LIST} AND abs(time - ?) < ? ORDER BY abs(time - ?) LIMIT 1"
        return self.select(condition, as_list(projects), moment, most_seconds, moment)

    def cursor(self, session: str) -> int:
        """Return how much of the session's file is indexed."""
        return int(self.value("SELECT size FROM cursors WHERE session = ?", session) or 0)

    def set_cursor(self, session: str, size: int) -> None:
        self.insert("cursors", [{"session": session, "size": size}], "REPLACE")

    def drop_cursor(self, session: str) -> None:
        self.run("DELETE FROM cursors WHERE session = ?", session)

    def sessions(self) -> set[str]:
        return set(self.column("SELECT session FROM cursors")) - {MEMORY_CURSOR}

    def with_vectors(self, keys: Iterable[int]) -> list[tuple[Passage, bytes | None]]:
        select = f"SELECT passages.*, vector FROM passages LEFT JOIN vectors USING (key) WHERE key IN {LIST}"
        return [(Passage(*row[:-1]), row[-1]) for row in self.run(select, as_list(keys))]

    def keys_around(self, keys: Iterable[int], before: int, after: int) -> set[int]:
        near = "near.session = seed.session AND near.position BETWEEN seed.position - ? AND seed.position + ?"
        select = f"SELECT near.key FROM passages seed JOIN passages near ON {near} WHERE seed.key IN {LIST}"
        return set(self.column(select, before, after, as_list(keys)))

    def of_messages(self, messages: Iterable[str]) -> list[Passage]:
        return self.select(f"message IN {LIST}", as_list(messages))

    def containing(self, text: str) -> list[Passage]:
        """Return the passages and memories that hold the text, whatever the case of its ASCII letters."""
        return self.select("instr(lower(text), lower(?))", text)

    def keys_of_messages(self, messages: Iterable[str], since: float) -> set[int]:
        select = f"SELECT key FROM passages WHERE message IN {LIST} AND time > ?"
        return set(self.column(select, as_list(messages), since))

    def keys_between(self, projects: Sequence[str], start: float, end: float) -> set[int]:
        select = f"SELECT key FROM passages WHERE project IN {LIST} AND time >= ? AND time < ?"
        return set(self.column(select, as_list(projects), start, end))

    def count_messages(self, start: float, end: float) -> int:
        select = "SELECT count(*) FROM passages WHERE place = 0 AND id GLOB 'p*' AND time >= ? AND time < ?"
        return int(self.value(select, start, end))

    def find(self, prefix: str) -> Passage:
        return find_by_prefix(self.select, prefix)

    def short_id(self, full_id: str) -> str:
        collision = "SELECT 1 FROM passages WHERE id >= ?1 AND id < ?1 || '~' AND id != ?2"
        prefixes = (full_id[:length] for length in range(SHORTEST_ID, len(full_id)))
        return next((prefix for prefix in prefixes if not self.value(collision, prefix, full_id)), full_id)

    def sizes(self) -> dict[str, int]:
        """Return the number of rows in each project and each partition."""
        return dict(self.run(f"SELECT project, passages FROM term_counts WHERE term = '{EVERY_PASSAGE}'"))

    def projects(self) -> dict[str, int]:
        return {name: count for name, count in self.sizes().items() if not is_partition(name)}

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
        self.add_vectors([(p.key, vectors[p.titled_text]) for p in added if p.titled_text in vectors])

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
