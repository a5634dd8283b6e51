"""Follow Codex's rollouts in the server: those that a hook or a command has named, while Codex is connected."""

import time
from collections.abc import Sequence
from pathlib import Path

from memshare import files
from memshare.hosts import connections, transcripts
from memshare.hosts.base import PolicyMaker
from memshare.hosts.codex import prompts, rollout
from memshare.hosts.codex.rollout import Rollout
from memshare.hosts.codex.thread import AGENT
from memshare.hosts.following import Follower
from memshare.hosts.transcripts import Batch
from memshare.projects import projects
from memshare.storage import Storage
from memshare.store import consents, cursors
from memshare.store.cursors import FileCursor

_MOST_OPEN = 16


class RolloutReader(Follower):
    agent = AGENT

    def __init__(self, storage: Storage, policy: PolicyMaker) -> None:
        super().__init__(storage, policy)
        self._open: dict[Path, Rollout] = {}  # The last used comes last.
        self._asked_for: set[Path] = set()  # By a command, which can have them read once without a connection.

    def rescan(self, paths: Sequence[Path] = ()) -> None:
        if not connections.read(self._storage.home, AGENT):
            self._asked_for.update(filter(self._owns, paths))
        super().rescan(paths)

    def read_batch(self, path: Path) -> list[Path]:
        """Read a thread's rollouts in their order, since a later one takes back turns of those before it."""
        earlier = [] if path in self._open else rollout.earlier_ones(path)
        known = [each for each in earlier if cursors.get(self._database, FileCursor, str(each))]
        path = next(iter(self._unread(known)), path)
        session_files = super().read_batch(path)
        if path in self._asked_for and not self._unread([path]):
            self._asked_for.remove(path)
        return session_files

    def _may_read(self, path: Path) -> bool:
        return path in self._asked_for or bool(connections.read(self._storage.home, AGENT))

    def _session_of(self, path: Path) -> str:
        return rollout.thread_id(path)

    def _our_command(self, prompt: str) -> str | None:
        return prompts.our_command(prompt)

    def _read(self, path: Path) -> Batch:
        cursors.register(self._database, [path])
        status, reading = path.stat(), self._open.pop(path, None)
        cursor = cursors.get(self._database, FileCursor, str(path))
        if not cursor or cursor.inode != status.st_ino or not _still_fits(path, cursor):
            cursor, reading = FileCursor(str(path), status.st_ino), None
        if not reading or reading.position > cursor.cursor:  # It is ahead if its last batch could not be stored.
            reading = Rollout(path)
        step = reading.read()
        # After a restart, the lines before the cursor are read only for what they say about the later ones.
        new = [(entry, offset) for entry, offset in step.entries if offset >= cursor.cursor]
        new[:0] = [] if cursor.cursor else [(entry, 0) for entry in rollout.rewind(path)]
        cursor.skipped_lines += sum(offset >= cursor.cursor for offset in step.skipped)
        cursor.cursor, cursor.size = max(cursor.cursor, reading.position), status.st_size if step.is_last else 0
        if reading.thread and not reading.thread.is_subagent:
            cursor.session, cursor.folder = reading.thread.id, reading.thread.folder
            projects.resolve(self._database, cursor.folder, reading.thread.remote)  # Its folder may be gone.
            cursors.save_session(self._database, cursor)  # The policy finds a session's transcript by this.
        self._open = {**dict(list(self._open.items())[1 - _MOST_OPEN :]), path: reading}
        entries = transcripts.redated([entry for entry, _ in new], min(time.time(), path.stat().st_mtime))
        return Batch(cursor, entries, [offset for _, offset in new])

    def _changed(self) -> list[Path]:
        """Add the rollouts that were archived before they had been read to the end."""
        for path in cursors.registered(self._database) if connections.read(self._storage.home, AGENT) else ():
            if self._owns(path) and len(path.parents) > 4 and not path.exists():
                self._follow_move(path, path.parents[4] / "archived_sessions" / path.name)
        return super()._changed()

    def _follow_move(self, old: Path, new: Path) -> None:
        cursor, version = cursors.get(self._database, FileCursor, str(old)), files.version(new)
        if cursor and version and version[1] != cursor.size and not cursors.get(self._database, FileCursor, str(new)):
            if (variables := consents.command_variables(self._database, str(old))) is not None:
                consents.save_command_variables(self._database, [str(new)], variables)
            cursors.register(self._database, [new])


def _still_fits(path: Path, cursor: FileCursor) -> bool:
    """Tell whether the cursor is at a line's end, as it is unless the file was rewritten."""
    if path.suffix == rollout.COMPRESSED:
        return True
    with path.open("rb") as file:
        return transcripts.is_between_lines(file, cursor.cursor)
