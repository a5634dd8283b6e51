"""Find what worked after a command had failed.

A wrong hint costs more than none, so a later command counts only if nothing else can explain the success.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from memshare.index.turns import Step, Turns
from memshare.text import shell, similarity
from memshare.work import commands

_LONGEST_FIX = 240
_FAILURES_READ = 12
_FOLLOWING_STEPS = 6
_FOLLOWING_SECONDS = 900
_MOST_REMEDIES = 2
_SHARED_WORDS = 0.5
_RECURRING_SESSIONS = 3
_SIGNATURES_READ = 10


class Fix(NamedTuple):
    failed: Step
    worked: tuple[Step, ...]
    is_remedy: bool  # The failed command itself worked after these. Otherwise the one command worked in its place.

    @property
    def key(self) -> str:
        """Equal for two fixes that ran the same commands."""
        return " ; ".join(shell.key(step.text) for step in self.worked)


def after(turns: Turns, failure: Step) -> Fix | None:
    """Return what fixed one failure, judged by the next few steps of its session."""
    failed, between = shell.key(failure.text), list[Step]()
    replacement = None
    for step in turns.steps_after(failure, _FOLLOWING_STEPS):
        command = shell.key(step.text)
        is_edit = step.kind == "edit" or (shell.changes_files(step.text) and not _resembles(failed, command))
        if is_edit or step.project != failure.project or step.time > failure.time + _FOLLOWING_SECONDS:
            break
        if step.outcome != "ok":
            continue
        if command == failed:  # With nothing in between, the failure was a fluke. Another folder may be the cure too.
            is_remedied = 0 < len(between) <= _MOST_REMEDIES and all(map(commands.is_whole, between))
            return Fix(failure, tuple(between), True) if is_remedied and step.folder == failure.folder else None
        if not replacement and commands.is_whole(step) and _replaces(failure, command):
            replacement = Fix(failure, (step,), False)
        if not shell.only_looks(step.text):
            between.append(step)
    return replacement


def for_failure(turns: Turns, projects: Sequence[str], command: str, signature: str) -> Fix | None:
    """Return the fix that most often followed earlier failures like this one."""
    failed, found = shell.key(command), _after_each(turns, projects, signature)
    fitting = [fix for fix in found if shell.key(fix.failed.text) == failed]
    fitting = fitting or [fix for fix in found if _carries_over(fix, failed)]
    return _commonest(turns, projects, [fix for fix in fitting if fix.key != failed])


def recurring(turns: Turns, projects: Sequence[str], since: float, limit: int) -> list[tuple[Fix, int]]:
    """Return the errors that came up in several sessions, each as its fix and the number of sessions."""
    mistakes: dict[str, tuple[Fix, int]] = {}
    for signature, sessions in islice(turns.recurring(projects, since, _RECURRING_SESSIONS).items(), _SIGNATURES_READ):
        found = _after_each(turns, projects, signature)
        fix = _commonest(turns, projects, found)
        is_proven = fix and sum(each.key == fix.key for each in found) > 1
        if fix and is_proven and (fix.is_remedy or turns.last_outcome(projects, fix.failed) != "ok"):
            mistakes.setdefault(fix.key, (fix, sessions))
    return list(mistakes.values())[:limit]


def _after_each(turns: Turns, projects: Sequence[str], signature: str) -> list[Fix]:
    return [fix for failure in turns.failures(projects, signature, _FAILURES_READ) if (fix := after(turns, failure))]


def _commonest(turns: Turns, projects: Sequence[str], fixes: Sequence[Fix]) -> Fix | None:
    """Choose among fixes, which come newest first. One that has itself stopped working is passed over."""
    for key, _ in Counter(fix.key for fix in fixes).most_common():
        fix = next(fix for fix in fixes if fix.key == key)
        if len(key) <= _LONGEST_FIX and all(commands.still_runs(turns, projects, step) for step in fix.worked):
            return fix
    return None


def _replaces(failure: Step, command: str) -> bool:
    """Return whether a command, given by its key, is the failed one put right."""
    failed = shell.key(failure.text)
    if failure.outcome == "red":  # Fewer tests would pass too. Only the same ones, run in another setting, show a fix.
        return command.endswith(f" {failed}")
    return _resembles(failed, command) and (shell.only_looks(failed) or not shell.only_looks(command))


def _resembles(one: str, other: str) -> bool:
    # A command may come back whole, with a wrapper or a variable before it.
    return other.endswith(f" {one}") or similarity.likeness(one, other) >= _SHARED_WORDS


def _carries_over(fix: Fix, command: str) -> bool:
    """Return whether a fix is of use for another command: it set something up, or changed how a program is run."""
    failed, worked = shell.key(fix.failed.text), fix.key
    keeps_arguments = worked.endswith((f" {failed}", f" {failed.partition(' ')[2]}")) or failed.endswith(f" {worked}")
    return fix.is_remedy or (keeps_arguments and bool(_programs(failed) & _programs(command)))


def _programs(command: str) -> set[str]:
    return {shell.program(part) for part in shell.parts(command)} - {"cd"}
