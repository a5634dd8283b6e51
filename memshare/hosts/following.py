"""Follow a host's transcripts in the server.

The Stop hook is not enough: the transcript can lag it, and an interrupted or killed session never sends it. So any hook
puts a transcript under watch for a while, and all known transcripts are checked now and then.
"""

import logging
import sqlite3
import time
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from memshare import files
from memshare.capture.entry import Entry
from memshare.errors import MemshareError
from memshare.hosts import lines, progress, registry, storing
from memshare.hosts.base import Event, Host, PolicyMaker, Reader
from memshare.hosts.transcripts import Parser, Reading
from memshare.projects import projects
from memshare.storage import Storage
from memshare.store import cursors, sessions
from memshare.store.cursors import FileCursor

_FORK_WAIT_SECONDS = 0.25
_WATCH_SECONDS = 1800
_SWEEP_SECONDS = 60
_SWEPT_PER_SECOND = 20  # With thousands of transcripts, the sweeps are further apart.
_MOST_WATCHED = 64
_MOST_OPEN = 16

_log = logging.getLogger(__name__)


class Batch(NamedTuple):
    cursor: FileCursor  # To be saved once the entries are stored.
    entries: list[Entry]


class Follower(Reader):
    """Decides which transcript to read next, and stores what it says.

    A transcript is known by a path. If a host keeps its sessions in a database, that is a name which the host makes
    up, and `Host.versions` says when the session has changed.
    """

    def __init__(self, host: Host, storage: Storage, policy: PolicyMaker) -> None:
        self._host = host
        self._storage = storage
        self._policy = policy
        self._database = storage.database
        self._watched: dict[Path, float] = {}  # When each watch ends.
        self._backlog: list[Path] = []  # Newest last.
        self._asked_for: set[Path] = set()  # By a command, which can have them read once without a connection.
        self._failed: dict[Path, object] = {}  # The version of each that could not be read.
        self._next_sweep = 0.0

    @abstractmethod
    def _read(self, path: Path, cursor: FileCursor) -> Batch:
        """Parse the next few megabytes. After the last, the cursor's `inode` and `size` are the version read."""

    def _session_of(self, path: Path) -> str:
        """Return the session that a transcript's name stands for."""
        return path.stem

    def _unreported_beside(self, transcript: Path) -> list[Path]:
        """Register and return the other transcripts to watch, now that a hook has reported this one."""
        return []

    def count_waiting(self) -> int:
        self._next_in_backlog()
        return len(self._backlog) + len(self._live())

    def read_live(self, is_urgent: bool) -> list[Path]:
        return [file for path in self._live() for file in self.read_batch(path)]

    def read_backlog(self) -> list[Path]:
        return self.read_batch(path) if (path := self._next_in_backlog()) else []

    def rescan(self, paths: Sequence[Path] = ()) -> None:
        cursors.register(self._database, own := list(filter(self._owns, paths)))
        self._asked_for.update(path for path in own if not self._may_read(path))
        for path in own:
            self._failed.pop(path, None)
        self._next_sweep = 0

    def seconds_to_wait(self, event: Event) -> float:
        """Wait in a new session. It may be a fork, whose inherited messages must be known so they are not recalled."""
        is_new = not sessions.has_messages(self._database, event.session)
        return _FORK_WAIT_SECONDS if is_new and self._host.versions([Path(event.transcript)]) else 0

    def notice(self, event: Event) -> None:
        if event.transcript:
            self._watch(Path(event.transcript))

    def has_unread(self, path: Path) -> bool:
        return bool(self._readable([path]))

    def read_batch(self, path: Path) -> list[Path]:
        """Read and store the next batch, and return the session file. A fault in one transcript stops no other."""
        cursors.register(self._database, [path])
        cursor = cursors.get(self._database, FileCursor, str(path)) or FileCursor(str(path))
        version, is_storing = self._host.versions([path]).get(path, (0, 0, 0))[:2], False
        try:
            cursor, entries = self._read(path, cursor)
            is_storing = True
            self._store(path, cursor, entries)
        except Exception as error:
            if isinstance(error, sqlite3.Error) or (is_storing and isinstance(error, OSError | MemshareError)):
                raise  # The trouble is in the data folder, such as a full disk.
            if path not in self._failed:
                _log.exception("%s cannot be read", path)
            self._failed[path] = version
            cause = error.strerror if isinstance(error, OSError) else None
            cursors.save_problem(self._database, path, cause or f"{type(error).__name__}; see {self._storage.home.log}")
            return []
        if not self.has_unread(path):
            self._asked_for.discard(path)
        return [self._storage.home.session_file(self._host.name, cursor.session)]

    def _store(self, path: Path, cursor: FileCursor, entries: list[Entry]) -> None:
        storage, cursor.problem = self._storage, ""
        if not entries:
            cursors.save(self._database, cursor)
            return
        cursors.save_session(self._database, cursor)  # The policy finds a session's transcript by this.
        policy = self._policy({}).for_session(cursor.session)
        project = projects.resolve(self._database, cursor.folder or str(path.parent))
        modified = files.modified(path) if (files.version(path) or (0, 0))[1] == cursor.size else 0
        storing.store(storage, policy, self._host, project, entries, cursor, modified)

    def _owns(self, path: Path) -> bool:
        return registry.owner_of(path) is self._host

    def _may_read(self, path: Path) -> bool:
        return self._host is registry.DEFAULT or path in self._asked_for or self._host.is_connected(self._storage.home)

    def _known(self) -> list[Path]:
        """Return the transcripts that a sweep checks."""
        return list(filter(self._owns, cursors.registered(self._database)))

    def _watch(self, transcript: Path) -> None:
        transcript = files.real(transcript)
        if not (files.is_utf8(transcript) and self._owns(transcript) and self._may_read(transcript)):
            return
        cursors.register(self._database, [transcript])
        self._keep_watching(transcript)
        for other in self._unreported_beside(transcript):
            self._keep_watching(other)

    def _live(self) -> list[Path]:
        """Return the transcripts of running sessions that have unread lines."""
        for link in self._storage.home.inbox.glob("*"):
            if link.is_symlink() and self._owns(files.real(link)):
                self._watch(link)  # From here on memory.db knows of it, whatever happens to the server.
                link.unlink()
        now = time.monotonic()
        self._watched = {path: until for path, until in self._watched.items() if until > now}
        unread = self._unread(self._watched)
        for path in unread:
            self._keep_watching(path)
        return self._disabled_first(unread)

    def _next_in_backlog(self) -> Path | None:
        if time.monotonic() > self._next_sweep:
            self._next_sweep = time.monotonic() + max(_SWEEP_SECONDS, cursors.count(self._database) / _SWEPT_PER_SECOND)
            unread = self._readable(list(filter(self._may_read, self._known())))
            self._backlog = self._disabled_first(sorted(unread, key=lambda path: -unread[path][2]))[::-1]
        while self._backlog and not self._unread(self._backlog[-1:]):
            self._backlog.pop()
        return self._backlog[-1] if self._backlog else None

    def _unread(self, paths: Iterable[Path]) -> list[Path]:
        return list(self._readable(list(filter(self._may_read, paths))))

    def _first_unread(self, paths: Iterable[Path]) -> Path | None:
        """Return the first of these transcripts that is registered and has unread text."""
        known = [path for path in paths if cursors.get(self._database, FileCursor, str(path))]
        return next(iter(self._unread(known)), None)

    def _readable(self, paths: Sequence[Path]) -> dict[Path, files.Version]:
        """Return the versions of the unread transcripts, without those that have failed and not changed since."""
        unread = progress.unread(self._database, paths)
        return {path: version for path, version in unread.items() if version[:2] != self._failed.get(path)}

    def _keep_watching(self, transcript: Path) -> None:
        self._watched.pop(transcript, None)
        self._watched[transcript] = time.monotonic() + _WATCH_SECONDS
        if len(self._watched) > _MOST_WATCHED:
            self._backlog += self._unread([oldest := next(iter(self._watched))])
            del self._watched[oldest]

    def _disabled_first(self, paths: list[Path]) -> list[Path]:
        """Sort disabled sessions first. Once their messages are marked as seen, a fork cannot bring them in."""
        return sorted(paths, key=lambda path: not self._storage.home.is_disabled(self._session_of(path)))


class LineFollower(Follower):
    """Follows transcripts that are files of lines, to which the host appends."""

    def __init__(self, host: Host, storage: Storage, policy: PolicyMaker) -> None:
        super().__init__(host, storage, policy)
        self._open: dict[Path, Reading] = {}  # The last used comes last.

    @abstractmethod
    def _parser(self, path: Path) -> Parser: ...

    def _read(self, path: Path, cursor: FileCursor) -> Batch:
        status, reading = path.stat(), self._open.pop(path, None)
        if cursor.inode != status.st_ino or not lines.is_between_lines(path, cursor.cursor):
            cursor, reading = FileCursor(str(path), status.st_ino), None
        if not reading or reading.position > cursor.cursor:  # It is ahead if its last batch could not be stored.
            reading = Reading(path, self._parser(path), cursor.cursor)
        step, parser = reading.step(), reading.parser
        self._open = {**dict(list(self._open.items())[1 - _MOST_OPEN :]), path: reading}
        # After a restart, a parser may go over the lines before the cursor again, for what they say about later ones.
        entries = [entry for entry, offset in step.entries if offset >= cursor.cursor]
        cursor.skipped_lines += sum(offset >= cursor.cursor for offset in step.skipped)
        cursor.cursor, cursor.size = max(cursor.cursor, reading.position), status.st_size if step.is_last else 0
        cursor.session, cursor.folder = cursor.session or parser.session, cursor.folder or parser.folder
        if parser.remote:
            projects.resolve(self._database, cursor.folder, parser.remote)  # The folder may be gone.
        return Batch(cursor, entries)
