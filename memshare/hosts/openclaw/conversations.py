"""Copy the owner's side of OpenClaw's transcripts to the session files.

What goes missing from a transcript stays stored. OpenClaw prunes, compacts and rewrites by itself, and nothing tells
that from a deletion by the user.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from fnmatch import fnmatch

from memshare.capture.archive import Archive
from memshare.capture.entry import PROGRAM, Entry
from memshare.errors import MemshareError
from memshare.hook import layout
from memshare.hosts import storing
from memshare.hosts.base import Host
from memshare.hosts.lines import Json
from memshare.hosts.openclaw import skipped, transcript_lines
from memshare.hosts.openclaw.audience import Audience, peer_of
from memshare.hosts.openclaw.skipped import Skip
from memshare.hosts.openclaw.stores import LOST, Listing, Transcript
from memshare.hosts.openclaw.transcript_lines import Event, Message, Reset
from memshare.hosts.transcripts import BYTES_PER_STEP
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.storage import Storage
from memshare.store import cursors, given, sessions, shown
from memshare.store.cursors import ChatCursor

_FORMAT = 2  # Raise it when more is kept of a transcript, so that each is read again.


@dataclass
class Conversations:
    host: Host
    storage: Storage
    policy: Policy
    audience: Audience

    def __post_init__(self) -> None:
        self._database = self.storage.database
        self._archive = Archive(self.storage.home, self._database)
        self.extra_keys = self.policy.settings.openclaw_sessions
        rules = f"{_FORMAT} {self.audience.fingerprint} {self.extra_keys}"
        self.fingerprint = hashlib.sha256(rules.encode()).hexdigest()[:16]

    def unread(self, transcripts: Sequence[Transcript]) -> list[Transcript]:
        read = cursors.finished_chats(self._database, self.fingerprint)
        changed = [each for each in transcripts if (each.name, each.version) not in read]
        return [each for each in changed if each.has_lost_key or self._is_owners(each)]

    def skips(self, listing: Listing) -> Iterator[Skip]:
        """Yield what is left out of an agent's conversations."""
        yield from (skip for skip in listing.skips if not sessions.get(self._database, layout.file_name(skip.session)))
        senders = skipped.senders(self._database)
        for each in listing.transcripts:
            if self._is_owners(each):
                yield from (Skip("sender", each.session, sender) for sender in senders.get(each.name, ()))
            elif each.has_lost_key:
                yield Skip("lost_key", each.session, f"{LOST}*")
            elif peer := peer_of(each.key):
                yield Skip("sender", each.session, peer)
            else:
                yield Skip("shared" if self.audience.is_shared(each.key) else "automated", each.session, each.key)

    def read_batch(self, transcript: Transcript) -> bool:
        """Store the next part of a transcript. Return False if there is more to read now."""
        database, session = self._database, layout.file_name(transcript.session)
        cursor, stored = cursors.get(database, ChatCursor, transcript.name), self._archive.entries(session)
        if not cursor or (cursor.audience, cursor.mark) != (self.fingerprint, transcript.mark(cursor.position)):
            cursor = ChatCursor(transcript.name, self.fingerprint, muted=not self._is_owners(transcript))
        is_afresh = not cursor.position
        events, is_done = _read_events(transcript, cursor)
        messages = _with_stored_ids(events, stored)
        entries, private_replies = self._as_entries(messages, cursor, transcript)
        outsiders = {id for each in messages if each.entry.kind == "user" for id in self.audience.outsiders(each) if id}
        cursor.mark, cursor.version = transcript.mark(cursor.position), transcript.version if is_done else ""
        with database.transaction():
            self._archive.record_seen(session, private_replies, [])
            for reset in (event for event in events if isinstance(event, Reset)):
                shown.reset(database, session, reset.time)
            skipped.add_senders(database, transcript.name, outsiders, is_afresh)
        entries[:0] = _rewind(transcript, stored) if is_afresh else []
        policy, project = self.policy.for_session(session), projects.named(database, self.host.project)
        # It is not final, since an outsider may yet turn out to be the owner.
        storing.store(self.storage, policy, self.host, project, entries, cursor, is_final=False)
        return is_done

    def _as_entries(
        self, messages: Sequence[Message], cursor: ChatCursor, transcript: Transcript
    ) -> tuple[list[Entry], list[Entry]]:
        """Return the entries, with a "skip" for each one left out, and the replies that must stay out for good."""
        session = layout.file_name(transcript.session)
        is_extra, is_owners = self._is_extra(transcript), self._is_owners(transcript)
        is_automated = not (transcript.has_lost_key or self.audience.is_for_people(transcript.key))
        entries, private_replies = [], []
        for message in messages:
            entry = message.entry
            if entry.kind == "assistant":
                # Drop a reply that followed a recall of a project's memory: its wording cannot show what it used.
                is_kept = not given.had_private(self._database, session, cursor.last_reply, entry.time)
                if not is_kept:
                    private_replies.append(entry)
                cursor.last_reply = entry.time
            elif message.is_call:
                is_kept = True
            else:
                is_direct = not message.is_in_group and (is_owners or message.is_signed)
                is_kept = (is_extra or is_direct) and not self.audience.outsiders(message)
                entry = replace(entry, opens_turn="prompt", via=PROGRAM if is_automated else "")
            entries.append(entry if is_kept else replace(entry, kind="skip"))
        return entries, private_replies

    def _is_owners(self, transcript: Transcript) -> bool:
        return self._is_extra(transcript) or self.audience.is_private(transcript.key)

    def _is_extra(self, transcript: Transcript) -> bool:
        return any(fnmatch(transcript.key, pattern) for pattern in self.extra_keys)


def _rewind(transcript: Transcript, stored: Sequence[Entry]) -> list[Entry]:
    """Return the entry that names the stored messages which a rewind has left on a side branch."""
    abandoned = _with_stored_ids([each for line in transcript.abandoned() for each in _read(line, transcript)], stored)
    if ids := " ".join(sorted({each.entry.id for each in abandoned} & {each.id for each in stored})):
        return [Entry(hashlib.sha256(ids.encode()).hexdigest()[:32], "rewind", ids, stored[-1].time)]
    return []


def _with_stored_ids(events: Sequence[Event], stored: Sequence[Entry]) -> list[Message]:
    """Give each message the id that it is stored under, so that it is not stored twice and stays forgotten.

    An id comes from the masked and trimmed text, and releases differ in how they mask and trim.
    """
    ids, by_time = {entry.id for entry in stored}, defaultdict(list)
    for entry in stored:
        by_time[entry.kind, round(entry.time, 3)].append(entry)

    def renamed(message: Message) -> Entry:
        entry = message.entry
        candidates = [] if entry.id in ids else by_time[entry.kind, entry.time]
        return next((replace(entry, id=old.id) for old in candidates if message.holds(old)), entry)

    return [message._replace(entry=renamed(message)) for message in events if isinstance(message, Message)]


def _read_events(transcript: Transcript, cursor: ChatCursor) -> tuple[list[Event], bool]:
    events: list[Event] = []
    size = 0
    with closing(transcript.events(cursor.position)) as lines:
        for record, length, position in lines:
            cursor.position = position
            events += _read(record, transcript)
            if (size := size + length) > BYTES_PER_STEP:
                return events, False
    return events, True


def _read(record: Json, transcript: Transcript) -> Sequence[Event]:
    try:
        return transcript_lines.read_events(record)
    except MemshareError as error:
        problem = f"A transcript in {transcript.path} {error}, so it is not read. Upgrade memshare."
        raise MemshareError(problem) from None
