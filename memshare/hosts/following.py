"""Follow a host's transcripts in the server, if they are files of lines.

The Stop hook is not enough: the transcript can lag it, and an interrupted or killed session never sends it. So any hook
puts a transcript under watch for a while, and all known transcripts are checked now and then.
"""

import os
import time
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from memshare import files
from memshare.capture.archive import Archive
from memshare.capture.entry import Entry
from memshare.capture.intake import Intake
from memshare.capture.turns import Turn
from memshare.forget import erasure
from memshare.hosts import pauses, prompts, registry, transcripts
from memshare.hosts.base import Event, PolicyMaker, Reader
from memshare.hosts.transcripts import Batch
from memshare.memories import reconcile
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.recall import echoes
from memshare.storage import Storage
from memshare.store import cursors, sessions
from memshare.store.cursors import FileCursor
from memshare.store.sessions import Session

_FORK_WAIT_SECONDS = 0.25
_WATCH_SECONDS = 1800
_SWEEP_SECONDS = 60
_SWEPT_PER_SECOND = 20  # With thousands of transcripts, the sweeps are further apart.
_MOST_WATCHED = 64


class Follower(Reader):
    """Decides which transcript to read next, and stores what it says. Each host's subclass parses its own."""

    agent: str

    def __init__(self, storage: Storage, policy: PolicyMaker) -> None:
        self._storage = storage
        self._policy = policy
        self._database = storage.database
        self._watched: dict[Path, float] = {}  # When each watch ends.
        self._backlog: list[Path] = []  # Newest last.
        self._next_sweep = 0.0

    def _owns(self, path: Path) -> bool:
        return registry.owner_of(path).name == self.agent

    @abstractmethod
    def _read(self, path: Path) -> Batch:
        """Parse the next few megabytes."""

    def _our_command(self, prompt: str) -> str | None:
        """Return the plain name of memshare's command, if the prompt is one."""
        return prompts.our_command(prompt)

    def _may_read(self, path: Path) -> bool:
        return True

    def _session_of(self, path: Path) -> str:
        """Return the session that a transcript's name stands for."""
        return path.stem

    def _unreported_beside(self, transcript: Path) -> list[Path]:
        """Register and return the other transcripts to watch, now that a hook has reported this one."""
        return []

    def _credited(self, entries: Sequence[Entry], path: Path, policy: Policy) -> Sequence[Entry]:
        """Return the entries with their authors corrected, where that depends on the settings."""
        return entries

    def count_waiting(self) -> int:
        self._next_in_backlog()
        return len(self._backlog) + len(self._live())

    def read_live(self, is_urgent: bool) -> list[Path]:
        return [file for path in self._live() for file in self.read_batch(path)]

    def read_backlog(self) -> list[Path]:
        return self.read_batch(path) if (path := self._next_in_backlog()) else []

    def rescan(self, paths: Sequence[Path] = ()) -> None:
        cursors.register(self._database, list(filter(self._owns, paths)))
        self._next_sweep = 0

    def seconds_to_wait(self, event: Event) -> float:
        """Wait in a new session. It may be a fork, whose inherited messages must be known so they are not recalled."""
        is_new = os.path.exists(event.transcript) and not sessions.has_messages(self._database, event.session)
        return _FORK_WAIT_SECONDS if is_new else 0

    def notice(self, event: Event) -> None:
        if event.transcript:
            self._watch(Path(event.transcript))

    def may_log(self, event: Event) -> bool:
        """Refuse to log a /forget. Only the transcript reveals a renamed one, or the answer to a question about it."""
        if not event.is_saved or self._our_command(event.text) not in (None, "remember"):
            return False
        path = files.real(event.transcript)
        cursor = cursors.get(self._database, FileCursor, str(path)) if files.is_utf8(path) else None
        turn = Turn(cursor.muted) if cursor else Turn.OPEN
        is_command = event.text.startswith("/")
        return turn not in (Turn.ASKED_BACK, Turn.ANSWERING) and not (turn == Turn.FORGETTING and is_command)

    def read_batch(self, path: Path) -> list[Path]:
        """Read the next few megabytes, so that one huge file holds up nothing else. Return the session files."""
        storage, database = self._storage, self._database
        cursor, entries, offsets = self._read(path)
        written: list[Session] = []
        if entries:
            policy = self._policy({}).for_session(cursor.session)
            project = projects.resolve(database, cursor.folder or str(path.parent))
            intake = Intake(policy, self.agent, project, Turn(cursor.muted), cursor.turn_start)
            paused = pauses.bytes_of(storage.home, database, path)
            placed = zip(entries, offsets, strict=True)
            intake.paused_ids = {entry.id for entry, offset in placed if any(offset in span for span in paused)}
            chat_texts = echoes.from_chat(database, storage.catalog, cursor.session)
            intake.remove_echoes = partial(echoes.without_repeats, others=chat_texts)
            intake.retract = partial(erasure.retract_turn, storage, cursor.session)
            kept, written = intake.take(self._credited(entries, path, policy))
            if written and (rewound := [id for each in kept if each.kind == "rewind" for id in each.text.split()]):
                reconcile.take_back(storage.memories, rewound)
            cursor.muted, cursor.turn_start = intake.turn, intake.turn_start
        with database.transaction():
            Archive(storage.home, database).record_seen(cursor.session, entries, written)
            cursors.save(database, cursor)
        return [storage.home.session_file(self.agent, cursor.session)]

    def _changed(self) -> list[Path]:
        return list(filter(self._owns, cursors.changed(self._database)))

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
            unread = self._unread(self._changed())
            self._backlog = self._disabled_first(sorted(unread, key=files.modified, reverse=True))[::-1]
        while self._backlog and not self._unread(self._backlog[-1:]):
            self._backlog.pop()
        return self._backlog[-1] if self._backlog else None

    def _unread(self, paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if transcripts.has_unread(self._database, path) and self._may_read(path)]

    def _keep_watching(self, transcript: Path) -> None:
        self._watched.pop(transcript, None)
        self._watched[transcript] = time.monotonic() + _WATCH_SECONDS
        if len(self._watched) > _MOST_WATCHED:
            self._backlog += self._unread([oldest := next(iter(self._watched))])
            del self._watched[oldest]

    def _disabled_first(self, paths: list[Path]) -> list[Path]:
        """Sort disabled sessions first. Once their messages are marked as seen, a fork cannot bring them in."""
        return sorted(paths, key=lambda path: not self._storage.home.is_disabled(self._session_of(path)))
