"""Copy the owner's side of OpenClaw's transcripts to the session files, and follow what is taken out of them."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from fnmatch import fnmatch

from memshare import layout
from memshare.capture import forget, ledger, openclaw, session_files
from memshare.capture.archive import Archive
from memshare.capture.entry import Entry
from memshare.capture.erasure import Erasure
from memshare.capture.openclaw import Reset, Said
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.recall import history, loans
from memshare.recall.loans import Echoes
from memshare.share.openclaw.audience import Audience
from memshare.share.openclaw.stores import Transcript
from memshare.store.memories import OPENCLAW, Memories

_BYTES_PER_STEP = 1 << 20
# OpenClaw prunes sessions that have been idle for 30 days, and marks them just as if the user had deleted them.
_PRUNED_AFTER_SECONDS = 30 * 86400


@dataclass
class _Cursor:
    name: str
    audience: str
    version: str = ""  # Of the transcript, once all of it has been read.
    mark: str = ""
    position: int = 0
    muted: bool = False  # The rest of this turn is not to be stored.
    last_reply: float = 0


@dataclass
class Conversations:
    home: Home
    memories: Memories
    audience: Audience
    extra_keys: Sequence[str]
    echoes: Callable[[str], Echoes]  # For a session.
    erase: Callable[[Erasure], None]

    def __post_init__(self) -> None:
        self._database = self.memories.database
        self._archive = Archive(self.home, self._database)
        self.fingerprint = hashlib.sha256(f"{self.audience.fingerprint} {self.extra_keys}".encode()).hexdigest()[:16]

    def unread(self, transcripts: Sequence[Transcript]) -> list[Transcript]:
        read = set(
            self._database.run("SELECT name, version FROM openclaw_cursors WHERE audience = ?", self.fingerprint)
        )
        return [
            each
            for each in transcripts
            if (each.name, each.version) not in read and (self._is_extra(each) or self.audience.is_private(each.key))
        ]

    def read_some(self, transcript: Transcript) -> bool:
        """Return whether it is done with for now."""
        session, cursor = layout.file_name(transcript.session), self._cursor(transcript)
        if not cursor:
            return True
        events, is_done = _read_events(transcript, cursor)
        said = [event for event in events if isinstance(event, Said)]
        seen, kept = self._choose(said, cursor, session, self._is_extra(transcript))
        written = self._archive.write(openclaw.AGENT, session, [OPENCLAW], kept)
        cursor.mark, cursor.version = transcript.mark(cursor.position), transcript.version if is_done else ""
        with self._database.transaction():
            self._archive.note(session, seen, written)
            for reset in (event for event in events if isinstance(event, Reset)):
                history.reset_context(self._database, session, reset.time)
            self._database.run("REPLACE INTO openclaw_cursors VALUES (?, ?, ?, ?, ?, ?, ?)", *astuple(cursor))
        return is_done

    def follow_deletions(self, deleted: dict[str, float]) -> None:
        for name, moment in deleted.items():
            session = layout.file_name(name)
            stored = self._stored(session)
            if stored and moment - stored[-1].time < _PRUNED_AFTER_SECONDS:
                self.erase(forget.of_session(self.home, self.memories, session))

    def _cursor(self, transcript: Transcript) -> _Cursor | None:
        rows = self._database.run("SELECT * FROM openclaw_cursors WHERE name = ?", transcript.name)
        cursor = _Cursor(*rows[0]) if rows else None
        is_intact = cursor and cursor.mark == transcript.mark(cursor.position)
        if not is_intact and (gone := self._taken_out(transcript)):
            if not transcript.is_settled():
                return None
            self.erase(forget.of_messages(self.home, self.memories, gone))
        if cursor and is_intact and cursor.audience == self.fingerprint:
            return cursor
        return _Cursor(transcript.name, self.fingerprint)

    def _taken_out(self, transcript: Transcript) -> set[str]:
        """Stored messages that a rewrite has removed or changed. A missing beginning is only compaction."""
        session = layout.file_name(transcript.session)
        if not transcript.is_live or not (stored := self._stored(session)):
            return set()
        present = [
            event.entry for line, _ in transcript.events(0) if isinstance(event := _read(line, transcript), Said)
        ]
        ids, start = {entry.id for entry in present}, min((entry.time for entry in present), default=None)
        return {entry.id for entry in stored if start is not None and entry.time >= start and entry.id not in ids}

    def _choose(
        self, said: Sequence[Said], cursor: _Cursor, session: str, is_extra: bool
    ) -> tuple[list[Entry], list[Entry]]:
        """Return what is settled for good, and what of that is kept. An outsider may yet turn out to be the owner."""
        record, echoes = ledger.read(self.home.forgotten), self.echoes(session)
        seen, kept = [], []
        for each in said:
            entry = each.entry
            is_paused = record.was_paused_at(entry.time)
            if entry.kind != "assistant":
                is_welcome = self.audience.is_owners_message(each) and (is_extra or not each.is_in_group)
                cursor.muted = entry.kind == "hush" or not is_welcome or is_paused
            elif loans.had_private(self._database, session, cursor.last_reply, entry.time):
                cursor.muted = True  # No test of wording could tell what the reply owes to a project's memory.
                seen.append(entry)
            if entry.kind == "assistant":
                cursor.last_reply = entry.time
            if not (cursor.muted or is_paused):
                seen.append(entry)
                is_new_reply = entry.kind == "assistant" and not self._archive.has_seen(entry)
                kept.append(replace(entry, text=echoes.remove_from(entry.text)) if is_new_reply else entry)
        return seen, kept

    def _stored(self, session: str) -> list[Entry]:
        path = self.home.session_file(openclaw.AGENT, session)
        return [line.entry for line in session_files.read(path) if line.entry.text.strip()] if path.exists() else []

    def _is_extra(self, transcript: Transcript) -> bool:
        return any(fnmatch(transcript.key, pattern) for pattern in self.extra_keys)


def _read_events(transcript: Transcript, cursor: _Cursor) -> tuple[list[Said | Reset | None], bool]:
    events, size = [], 0
    with closing(transcript.events(cursor.position)) as lines:
        for line, position in lines:
            events.append(_read(line, transcript))
            cursor.position = position
            if (size := size + len(line)) > _BYTES_PER_STEP:
                return events, False
    return events, True


def _read(line: bytes, transcript: Transcript) -> Said | Reset | None:
    try:
        return openclaw.read_event(line)
    except MemshareError as error:
        raise MemshareError(
            f"A transcript in {transcript.path} {error}, so it is not read. Upgrade memshare."
        ) from None
