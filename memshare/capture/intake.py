"""Decide what is kept of what is said to any agent: ask the policy, and follow the turns."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from memshare.capture import dating, turns
from memshare.capture.archive import Archive
from memshare.capture.entry import Entry
from memshare.privacy.policy import Policy
from memshare.privacy.private_words import PrivateWords
from memshare.projects import checkouts, projects
from memshare.projects.projects import Project
from memshare.store.cursors import Turn
from memshare.store.database import CLOSED_UNTIL


def sift(
    policy: Policy, project: Project, entries: Sequence[Entry], turn: Turn, written: float = 0
) -> tuple[list[Entry], list[tuple[float, float]]]:
    """Return the entries to keep, each with its project, and the times between which a request to forget was stored.

    The policy is the session's own. `turn` is moved past the entries. If they are the last in their transcript,
    `written` is when that was last written to.
    """
    archive, keeps_commands = Archive(policy.home, policy.database), policy.may_keep_commands()
    project_of, has_exclusions = cache(partial(projects.resolve, policy.database)), bool(policy.settings.exclude)
    private = archive.private_words(policy.session)
    lag = dating.lag(entries, written) if policy.was_paused_between(written, written) else 0
    closed_until = policy.database.get_json(CLOSED_UNTIL, {}).get(policy.session, 0)
    kept: list[Entry] = []
    taken_back, before_request = [], 0
    for entry, window in dating.dated(entries, written):
        # The shell's `cd` or an edit can take a session into an excluded project.
        folders = entry.folder, entry.moved_to, os.path.dirname(entry.text) if entry.kind == "edit" else ""
        places = {project, *(project_of(folder) for folder in folders if has_exclusions and os.path.isabs(folder))}
        # A transcript is read again when a release keeps more of it. A turn that was left out then stays out.
        was_left_out = entry.opens_turn and archive.was_left_out(entry)
        was_paused = policy.was_paused_between(*window) or (lag and not policy.may_store(entry.time + lag))
        is_allowed = policy.may_store(entry.time, *places) and not (was_left_out or was_paused)
        if entry.opens_turn and not turns.is_answer(turn, entry):
            before_request = len(kept)
        if since := turns.follow(turn, entry, is_allowed):
            kept[before_request:] = [each for each in kept[before_request:] if each.kind == "rewind"]
            taken_back.append((since, entry.time))
        if entry.kind == "edit" and any(map(policy.excludes, places)):
            turn.muted = True
        if entry.kind == "user" and policy.may_store(0, project):
            private.learn(entry.text, (each.text for each in kept))
        is_wanted = not turn.muted and entry.time >= closed_until and (keeps_commands or entry.kind != "command")
        if is_allowed and (is_wanted or entry.kind == "rewind"):
            kept += _without_private_words(private, entry)
    return list(_with_projects(policy, project, kept)), taken_back


def _without_private_words(private: PrivateWords, entry: Entry) -> list[Entry]:
    """Mask them in what was said. A command or a path that has one is left out, since it would no longer be true."""
    if entry.kind in ("rewind", "pr"):
        return [entry]
    text, branch = private.hide(entry.text), entry.branch if private.hide(entry.branch) == entry.branch else ""
    return (
        [] if text != entry.text and entry.kind in ("command", "edit") else [replace(entry, text=text, branch=branch)]
    )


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
        return repository.id if is_below else ""

    for turn in _turns(entries):
        worked_in = (Path(each.text).parent if each.kind == "edit" else each.moved_to or each.folder for each in turn)
        ids = [repository_at(Path(folder)) for folder in worked_in]
        visited = set(ids) - {""}
        if len(visited) == 1:
            ids = [*visited] * len(turn)
        elif turn[0].opens_turn:  # The prompt may be about any of them.
            ids[0] = ""
        yield from (replace(entry, project=id) for id, entry in zip(ids, turn, strict=True))


def _turns(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    starts = [number for number, entry in enumerate(entries) if entry.opens_turn or not number]
    return (entries[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False))
