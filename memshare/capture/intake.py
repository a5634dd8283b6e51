"""Decide what is kept of what is said to any agent: ask the policy, and follow the turns."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from memshare.capture import turns
from memshare.capture.archive import Archive
from memshare.capture.entry import Entry
from memshare.privacy.policy import Policy
from memshare.projects import checkouts, projects
from memshare.projects.projects import Project
from memshare.store.cursors import Turn
from memshare.store.database import CLOSED_UNTIL


def sift(
    policy: Policy, project: Project, entries: Sequence[Entry], turn: Turn, paused_ids: Collection[str] = ()
) -> tuple[list[Entry], list[tuple[float, float]]]:
    """Return the entries to keep, each with its project, and the times between which a request to forget was stored.

    The policy is the session's own. `turn` is moved past the entries. Those in `paused_ids` were written during a
    pause, whatever their times say.
    """
    archive, keeps_commands = Archive(policy.home, policy.database), policy.may_keep_commands()
    project_of, has_exclusions = cache(partial(projects.resolve, policy.database)), bool(policy.settings.exclude)
    closed_until = policy.database.get_json(CLOSED_UNTIL, {}).get(policy.session, 0)
    kept: list[Entry] = []
    taken_back, before_request = [], 0
    for entry in entries:
        # The shell's `cd` can take a session into an excluded project.
        places = {project, project_of(entry.folder)} if has_exclusions and entry.folder else {project}
        # A transcript is read again when a release keeps more of it. A turn that was left out then stays out.
        was_left_out = entry.opens_turn and archive.was_left_out(entry)
        is_allowed = policy.may_store(entry.time, *places) and not (was_left_out or entry.id in paused_ids)
        if entry.opens_turn and not turns.is_answer(turn, entry):
            before_request = len(kept)
        if since := turns.follow(turn, entry, is_allowed):
            kept[before_request:] = [each for each in kept[before_request:] if each.kind == "rewind"]
            taken_back.append((since, entry.time))
        is_wanted = not turn.muted and entry.time >= closed_until and (keeps_commands or entry.kind != "command")
        if is_allowed and (is_wanted or entry.kind == "rewind"):
            kept.append(entry)
    return list(_with_projects(policy, project, kept)), taken_back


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
