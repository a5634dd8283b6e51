"""Follow OpenCode's sessions in the server: those that the plugin or a command has named, while it is connected."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from memshare.capture.archive import Archive
from memshare.capture.entry import Entry, rewound_ids
from memshare.errors import MemshareError
from memshare.hosts.base import PolicyMaker
from memshare.hosts.following import Batch, Follower
from memshare.hosts.opencode import messages, store
from memshare.hosts.opencode.host import OpenCode
from memshare.hosts.opencode.store import Session, Store
from memshare.hosts.transcripts import BYTES_PER_STEP
from memshare.storage import Storage
from memshare.store import sessions
from memshare.store.cursors import FileCursor

_REDONE = "+"  # Added to an entry's id each time that it is stored again.


class SessionReader(Follower):
    """A cursor's position is the `seq` after that of the last message read."""

    def __init__(self, host: OpenCode, storage: Storage, policy: PolicyMaker) -> None:
        super().__init__(host, storage, policy)
        self._words = partial(host.words, storage.home)
        self._branches: dict[Path, str] = {}  # A command can change the branch after a turn's prompt has named it.

    def read_batch(self, path: Path) -> list[Path]:
        """Read a fork after the sessions that it came from, so that the turns it copied are judged as theirs."""
        earlier = []
        with suppress(MemshareError), store.opened(path.parent) as database:
            earlier = [path.with_stem(id) for id in reversed(database.fork_line(path.stem)[1:])]
        return super().read_batch(self._first_unread(earlier) or path)

    def _read(self, path: Path, cursor: FileCursor) -> Batch:
        with suppress(store.Locked), store.opened(path.parent) as database:
            if not (session := database.session(path.stem)):
                return Batch(cursor, [])
            cursor.session, cursor.folder, cursor.size = session.id, session.folder, 0
            if (standing := database.standing_until(session, cursor.cursor)) < cursor.cursor:
                cursor.cursor = standing
                return Batch(cursor, self._undone(session.id, standing))
            return Batch(cursor, self._redone(session.id, list(self._entries(database, session, path, cursor))))
        return Batch(cursor, [])

    def _entries(self, database: Store, session: Session, path: Path, cursor: FileCursor) -> Iterator[Entry]:
        """Yield the next entries, and move the cursor past them. A known message of a new form raises, and so waits."""
        _, *earlier = line = database.fork_line(session.id)
        conversation, size = messages.Conversation(line[-1], session.folder, self._words), 0
        for message in database.last_of_each(session, messages.STATEFUL, cursor.cursor):
            if message.data is not None:
                conversation.read(message)
        conversation.branch = self._branches.get(path, conversation.branch)
        copied_until = session.created if any(map(self._storage.home.is_disabled, earlier)) else 0
        for message in database.messages(session, cursor.cursor):
            if database.is_unfinished(session, message):
                break
            if message.data is None or message.type not in messages.KNOWN:
                cursor.skipped_lines += 1
            elif message.created >= copied_until:
                yield from (replace(entry, session=session.id) for entry in conversation.read(message))
            cursor.cursor, self._branches[path] = message.seq + 1, conversation.branch
            if (size := size + message.size) > BYTES_PER_STEP:
                return
        cursor.inode, cursor.size = session.version[:2]

    def _undone(self, session: str, position: int) -> list[Entry]:
        """Return the entry that takes back what is stored of the messages from this position on."""
        stored = self._stored(session)
        undone = [entry for entry in stored if entry.kind != "rewind" and messages.seq_of(entry) >= position]
        id, ids = f"{session}:rewind:{len(stored)}", " ".join(entry.id for entry in undone)
        return [Entry(id, "rewind", ids, entry.time, entry.folder, session=session) for entry in undone[:1]]

    def _redone(self, session: str, entries: list[Entry]) -> list[Entry]:
        """Give new ids to the entries that /redo has brought back. They get their stored text, less any forget."""
        stored = self._stored(session) if any(sessions.has_seen(self._database, each.id) for each in entries) else []
        undone = rewound_ids(stored)
        latest = {entry.id.rstrip(_REDONE): entry for entry in stored}
        return [
            replace(entry, id=old.id + _REDONE, text=old.text)
            if (old := latest.get(entry.id)) and old.id in undone
            else entry
            for entry in entries
        ]

    def _stored(self, session: str) -> list[Entry]:
        return Archive(self._storage.home, self._database).entries(session)
