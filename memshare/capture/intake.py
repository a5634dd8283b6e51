"""Take in what is said to any agent: ask the policy, follow the turns, and write what may be kept."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from memshare.capture.archive import Archive
from memshare.capture.entry import Entry
from memshare.capture.turns import Turn
from memshare.privacy.policy import Policy
from memshare.projects import checkouts, projects
from memshare.projects.projects import Project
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
        return kept, archive.write(self.agent, policy.session, project.id, _with_projects(policy, project, kept))


def _with_projects(policy: Policy, start: Project, entries: Sequence[Entry]) -> Iterator[Entry]:
    """Give the work in a repository to that repository, if the session started in a folder above it."""
    is_above = not checkouts.around(start.folder) or projects.is_home(start.folder)

    @cache
    def repository_at(folder: Path) -> str:
        checkout = checkouts.around(projects.real_path(str(folder))) if folder.is_absolute() else None
        if not checkout:
            return ""
        repository = projects.resolve(policy.database, str(checkout.top))  # This also records a worktree.
        is_below = is_above and start.folder in checkout.top.parents and repository.id not in start.ids
        return repository.id if is_below and not policy.excludes(repository) else ""

    for turn in _turns(entries):
        ids = [repository_at(Path(entry.text).parent if entry.kind == "edit" else Path(entry.folder)) for entry in turn]
        visited = set(ids) - {""}
        if len(visited) == 1:
            ids = [*visited] * len(turn)
        elif turn[0].opens_turn:  # The prompt may be about any of them.
            ids[0] = ""
        yield from (replace(entry, project=id) for id, entry in zip(ids, turn, strict=True))


def _turns(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    starts = [number for number, entry in enumerate(entries) if entry.opens_turn or not number]
    return (entries[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False))
