"""Take in what is said to any agent: ask the policy, follow the turns, and write what may be kept."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from memshare import files
from memshare.capture.archive import Archive
from memshare.capture.entry import Entry
from memshare.capture.turns import Turn
from memshare.privacy.policy import Policy
from memshare.projects import checkouts, project_ids, projects
from memshare.projects.projects import Project
from memshare.store import sessions
from memshare.store.database import CLOSED_UNTIL
from memshare.store.sessions import Session


@dataclass
class Intake:
    """Stores one batch of a session's entries. The host keeps `turn` and `turn_start` with its cursor."""

    policy: Policy  # The session's own.
    agent: str
    project: Project
    turn: Turn
    turn_start: float = 0
    remove_echoes: Callable[[str], str] = str  # Takes out of a reply what only repeats another agent's memory.
    retract: Callable[[float, float], None] = lambda _start, _end: None  # Erases what is stored of a turn.
    paused_ids: Collection[str] = ()  # The entries that were written during a pause, whatever their times say.

    def take(self, entries: Sequence[Entry]) -> tuple[list[Entry], list[Session]]:
        """Return the entries that were allowed, and what was written. The host records that with its cursor."""
        policy, project, archive = self.policy, self.project, Archive(self.policy.home, self.policy.database)
        project_of, has_exclusions = cache(partial(projects.resolve, policy.database)), bool(policy.settings.exclude)
        keeps_commands = policy.may_keep_commands()
        closed_until = policy.database.get_json(CLOSED_UNTIL, {}).get(policy.session, 0)
        kept: list[Entry] = []
        for entry in entries:
            # The shell's `cd` can take a session into an excluded project.
            places = {project, project_of(entry.folder)} if has_exclusions and entry.folder else {project}
            # A transcript is read again when a release keeps more of it. A turn that was left out then stays out.
            was_left_out = entry.opens_turn and archive.was_left_out(entry)
            is_allowed = policy.may_store(entry.time, *places) and not (was_left_out or entry.id in self.paused_ids)
            if entry.opens_turn:
                self.turn_start = entry.time
            elif entry.kind == "forget" and self.turn == Turn.UNDECIDED:
                kept = [earlier for earlier in kept if earlier.time < self.turn_start]
                self.retract(self.turn_start, entry.time)
            self.turn = self.turn.after(entry, is_allowed)
            if entry.kind == "command" and not keeps_commands:
                continue
            if is_allowed and ((self.turn.is_stored and entry.time >= closed_until) or entry.kind == "rewind"):
                is_new_reply = entry.kind == "assistant" and not archive.has_seen(entry)
                kept.append(replace(entry, text=self.remove_echoes(entry.text)) if is_new_reply else entry)
        return kept, self._write(archive, kept)

    def _write(self, archive: Archive, entries: Sequence[Entry]) -> list[Session]:
        """Write to the session's file, and to that of its part in each repository that it went into."""
        database, session, project = self.policy.database, self.policy.session, self.project
        groups = _by_project(self.policy, project, [entry for entry in entries if entry.kind != "rewind"])
        if rewinds := [entry for entry in entries if entry.kind == "rewind"]:  # They can concern any part.
            for id in {project.id, *groups, *(part.project for part in sessions.parts(database, [session]))}:
                wanted = {*groups.get(id, ()), *rewinds}
                groups[id] = [entry for entry in entries if entry in wanted]
        own_aliases = [alias for alias in project.aliases if not project_ids.is_joint(alias)]
        written = []
        for id, group in groups.items():
            names = dict.fromkeys([*projects.names(database, id), *projects.names(database, project.id), *own_aliases])
            part = session if id == project.id else sessions.part_id(session, id)
            written += archive.write(self.agent, part, list(names), group)
        return written


def _by_project(policy: Policy, start: Project, entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Group entries by the id to store them under: the session's own project, or its joint id with a repository.

    A session has joint ids only if it started in a folder above the repositories in which it worked.
    """
    if not start.folder.is_absolute() or (checkouts.around(start.folder) and not projects.is_home(start.folder)):
        return {start.id: list(entries)}

    @cache
    def id_at(folder: Path) -> str:
        checkout = checkouts.around(files.real(folder)) if folder.is_absolute() else None
        if not checkout or start.folder not in checkout.top.parents:
            return start.id
        repository = projects.resolve(policy.database, str(checkout.top))
        return start.id if policy.excludes(repository) else project_ids.joint(repository.id, start.id)

    groups: dict[str, list[Entry]] = {}
    for turn in _turns(entries):
        ids = [id_at(Path(entry.text).parent if entry.kind == "edit" else Path(entry.folder)) for entry in turn]
        visited = set(ids) - {start.id}
        if len(visited) == 1:
            ids = [*visited] * len(turn)
        elif turn[0].opens_turn:  # The prompt may be about any of them.
            ids[0] = start.id
        for id, entry in zip(ids, turn, strict=True):
            groups.setdefault(id, []).append(entry)
    return groups


def _turns(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    starts = [number for number, entry in enumerate(entries) if entry.opens_turn or not number]
    return (entries[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False))
