"""Copy the owner's side of OpenClaw's transcripts to the session files, and follow what is taken out of them."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from fnmatch import fnmatch

from memshare.capture.archive import Archive
from memshare.capture.entry import SPOKEN, Entry
from memshare.capture.intake import Intake
from memshare.capture.turns import Turn
from memshare.errors import MemshareError
from memshare.forget import erasure, plan
from memshare.hook import layout
from memshare.hosts.openclaw import removals, skipped, transcript_lines
from memshare.hosts.openclaw.audience import Audience, peer_of
from memshare.hosts.openclaw.removals import Pruning
from memshare.hosts.openclaw.skipped import Skip
from memshare.hosts.openclaw.stores import LOST, Listing, Transcript
from memshare.hosts.openclaw.transcript_lines import Event, Message, Reset
from memshare.memories import reconcile
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.recall.echoes import Echoes
from memshare.storage import Storage
from memshare.store import cursors, given, sessions, shown
from memshare.store.cursors import ChatCursor
from memshare.store.memories import CHAT

_BYTES_PER_STEP = 1 << 20
_FORMAT = 2  # Raise it when more is kept of a transcript, so that each is read again.
# Marks a session whose stored messages are not all from its live transcript, so that a gap there proves nothing.
_HAS_GAPS = "openclaw-gaps:"
_EDITED = "openclaw-edited:"  # The ids of a session's messages that were erased to make way for their new text.


@dataclass
class Conversations:
    storage: Storage
    policy: Policy
    audience: Audience
    echoes: Callable[[str], Echoes]  # For a session.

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

    def read_batch(self, transcript: Transcript, listing: Listing) -> bool:
        """Store the next part of a transcript. Return False if there is more to read now."""
        others = [each for each in listing.transcripts if each.session == transcript.session and each != transcript]
        session, cursor = layout.file_name(transcript.session), self._cursor(transcript, others)
        if not cursor:
            return True
        is_afresh = not cursor.position
        events, is_done = _read_events(transcript, cursor)
        messages = [event for event in events if isinstance(event, Message)]
        edited = self._database.get_json(_EDITED + session, [])
        messages = _with_stored_ids(
            messages, [each for each in self._archive.entries(session) if each.id not in edited]
        )
        entries, private_replies = self._as_entries(messages, cursor, transcript)
        outsiders = {id for each in messages if each.entry.kind == "user" for id in self.audience.outsiders(each) if id}
        project, policy = projects.named(self._database, CHAT), self.policy.for_session(session)
        intake = Intake(policy, transcript_lines.AGENT, project, Turn(cursor.muted))
        intake.remove_echoes = self.echoes(session).remove_from
        kept, written = intake.take(entries)
        cursor.muted = intake.turn
        cursor.mark, cursor.version = transcript.mark(cursor.position), transcript.version if is_done else ""
        with self._database.transaction():
            # The others are not marked as seen, since an outsider may yet turn out to be the owner.
            self._archive.record_seen(session, [*kept, *private_replies], written)
            for reset in (event for event in events if isinstance(event, Reset)):
                shown.reset(self._database, session, reset.time)
            skipped.add_senders(self._database, transcript.name, outsiders, is_afresh)
            if others:
                self._database.put(_HAS_GAPS + session, 1)
            cursors.save(self._database, cursor)
        return is_done

    def follow_deletions(self, listing: Listing, pruning: Pruning) -> None:
        for name, moment in listing.deleted.items():
            session = layout.file_name(name)
            stored = self._stored(session)
            if stored and pruning.was_by_hand(listing, moment, max(entry.time for entry in stored)):
                erasure.carry_out(self.storage, plan.of_session(self.storage, session))

    def _cursor(self, transcript: Transcript, others: Sequence[Transcript]) -> ChatCursor | None:
        """Return where to read on, once any rewrite has been followed. Return None while one is under way."""
        cursor = cursors.get(self._database, ChatCursor, transcript.name)
        if cursor and cursor.mark == transcript.mark(cursor.position):
            if cursor.audience == self.fingerprint:
                return cursor
        elif transcript.is_live and not self._follow_rewrite(transcript, others):
            return None
        return ChatCursor(transcript.name, self.fingerprint, muted=0 if self._is_owners(transcript) else Turn.MUTED)

    def _follow_rewrite(self, transcript: Transcript, others: Sequence[Transcript]) -> bool:
        """Erase what a rewrite changed or cut out, unless the session's other transcripts have it. False means wait."""
        session = layout.file_name(transcript.session)
        if not (stored := self._stored(session)):
            return True
        edited, cut, lost = removals.compare(stored, _all_events(transcript))
        elsewhere = removals.held(stored, [event for other in others for event in _all_events(other)])
        side_branch = [event for line in transcript.abandoned() for event in _read(line, transcript)]
        rewound = removals.held(stored, side_branch) & (cut | lost)
        if lost - rewound or others:
            self._database.put(_HAS_GAPS + session, 1)
        gone = (edited if self._database.get(_HAS_GAPS + session) else edited | cut) - elsewhere - rewound
        if gone and not transcript.is_settled():
            return False
        if gone:
            earlier = self._database.get_json(_EDITED + session, [])
            self._database.put_json(_EDITED + session, sorted(gone.intersection(edited).union(earlier)))
            erasure.carry_out(self.storage, plan.of_messages(self.storage, gone))
        if rewound:
            self._take_back(session, sorted(rewound), stored[-1].time)
        return True

    def _take_back(self, session: str, ids: Sequence[str], moment: float) -> None:
        """Stop recalling rewound messages. Their text stays, as it does in OpenClaw."""
        text = " ".join(ids)
        rewind = Entry(hashlib.sha256(text.encode()).hexdigest()[:32], "rewind", text, moment)
        written = self._archive.write(transcript_lines.AGENT, session, CHAT, [rewind])
        reconcile.take_back(self.storage.memories, ids)
        with self._database.transaction():
            self._archive.record_seen(session, [rewind], written)

    def _as_entries(
        self, messages: Sequence[Message], cursor: ChatCursor, transcript: Transcript
    ) -> tuple[list[Entry], list[Entry]]:
        """Return the entries, with a "skip" for each one left out, and the replies that must stay out for good."""
        session = layout.file_name(transcript.session)
        is_extra, is_owners = self._is_extra(transcript), self._is_owners(transcript)
        entries, private_replies = [], []
        for message in messages:
            entry = message.entry
            if entry.kind == "assistant":
                # Drop a reply that followed a recall of a project's memory: its wording cannot show what it used.
                is_kept = not given.had_private(self._database, session, cursor.last_reply, entry.time)
                if not is_kept:
                    private_replies.append(entry)
                cursor.last_reply = entry.time
            else:
                is_direct = not message.is_in_group and (is_owners or message.is_signed)
                is_kept = (is_extra or is_direct) and not self.audience.outsiders(message)
                entry = replace(entry, opens_turn="prompt")
            entries.append(entry if is_kept else replace(entry, kind="skip"))
        return entries, private_replies

    def _stored(self, session: str) -> list[Entry]:
        return [entry for entry in self._archive.entries(session) if entry.kind in SPOKEN and entry.text.strip()]

    def _is_owners(self, transcript: Transcript) -> bool:
        return self._is_extra(transcript) or self.audience.is_private(transcript.key)

    def _is_extra(self, transcript: Transcript) -> bool:
        return any(fnmatch(transcript.key, pattern) for pattern in self.extra_keys)


def _with_stored_ids(messages: Sequence[Message], stored: Sequence[Entry]) -> list[Message]:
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

    return [message._replace(entry=renamed(message)) for message in messages]


def _all_events(transcript: Transcript) -> list[Event]:
    return [event for line, _ in transcript.events(0) for event in _read(line, transcript)]


def _read_events(transcript: Transcript, cursor: ChatCursor) -> tuple[list[Event], bool]:
    events: list[Event] = []
    size = 0
    with closing(transcript.events(cursor.position)) as lines:
        for line, position in lines:
            events += _read(line, transcript)
            cursor.position = position
            if (size := size + len(line)) > _BYTES_PER_STEP:
                return events, False
    return events, True


def _read(line: bytes, transcript: Transcript) -> Sequence[Event]:
    try:
        return transcript_lines.read_events(line)
    except MemshareError as error:
        problem = f"A transcript in {transcript.path} {error}, so it is not read. Upgrade memshare."
        raise MemshareError(problem) from None
