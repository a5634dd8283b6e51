"""Follow Claude Code's transcripts in the server."""

from pathlib import Path

from memshare import files
from memshare.hosts.base import Event, Host, PolicyMaker
from memshare.hosts.claude_code import accounts, auto_memory, channels
from memshare.hosts.claude_code.parser import TranscriptParser
from memshare.hosts.claude_code.transcript_lines import config_folder_of
from memshare.hosts.following import Batch, LineFollower
from memshare.hosts.transcripts import Parser
from memshare.storage import Storage
from memshare.store import cursors
from memshare.store.cursors import FileCursor
from memshare.store.database import INSTALLED


class TranscriptReader(LineFollower):
    def __init__(self, host: Host, storage: Storage, policy: PolicyMaker) -> None:
        super().__init__(host, storage, policy)
        self._swept_folders: dict[Path, float] = {}

    def admit(self, event: Event) -> None:
        # A hook must not wait for a lock. If this fails, the writer settles the account when it reads the transcript.
        accounts.settle(self._policy({}), event.session, event.folder, Path(event.transcript), wait_seconds=0.1)

    def mirror_notes(self) -> None:
        auto_memory.update(self._storage.memories, self._policy(None))

    def _parser(self, path: Path) -> Parser:
        return TranscriptParser(path)

    def _read(self, path: Path, cursor: FileCursor) -> Batch:
        cursor, entries = super()._read(path, cursor)
        if cursor.session:
            cursors.save_session(self._database, cursor)  # The policy finds a session's transcript by this.
            accounts.settle(self._policy({}), cursor.session, cursor.folder, path, cursor.cursor)
        if any(entry.senders for entry in entries):
            settings = self._policy({}).for_session(cursor.session).settings
            entries = [channels.credit_owner(entry, config_folder_of(path), settings) for entry in entries]
        return Batch(cursor, entries)

    def _watch(self, transcript: Path) -> None:
        """Also take in a run of the client that only its last hook has reported."""
        super()._watch(transcript)
        path = files.real(transcript)
        if files.is_utf8(path) and (cursor := cursors.get(self._database, FileCursor, str(path))) and cursor.session:
            accounts.settle(self._policy({}), cursor.session, cursor.folder, path)

    def _unreported_beside(self, transcript: Path) -> list[Path]:
        """Register and return the transcripts since the install that no hook reported, as happens during an upgrade."""
        installed, folder = self._database.get(INSTALLED), transcript.parent
        changed = files.modified(folder)
        if not isinstance(installed, float) or self._swept_folders.get(folder) == changed:
            return []
        self._swept_folders[folder] = changed
        known = set(cursors.registered(self._database, folder))
        paths = filter(files.is_utf8, folder.glob("*.jsonl"))
        unreported = [path for path in paths if path not in known and files.modified(path) > installed]
        cursors.register(self._database, unreported)
        return unreported
