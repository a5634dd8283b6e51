"""Find the commands that work. A command is always given as the step that ran it, and so exactly as it ran."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from memshare.capture.commands import LONGEST_COMMAND
from memshare.index.turns import Step, Turns
from memshare.privacy.redact import MASK
from memshare.store.ids import make_id
from memshare.text import similarity
from memshare.work import shell

COMMANDS_READ = 1500
_HOUSEKEEPING = ("git", "gh", "rm", "mv", "cp", "mkdir", "touch", "chmod", "kill", "pkill", "cd", "memshare")
_SHARED_START = 4  # Letters. "lint" is the command for "the linter", and stemming does not see that.
_LEAST_MATCH = 0.5


class Recipe(NamedTuple):
    step: Step  # Its last run that worked.
    sessions: int  # In how many it has worked.


def is_whole(step: Step) -> bool:
    """Return whether the stored line is the one that ran: not cut short, and with nothing masked."""
    return len(step.text) < LONGEST_COMMAND and MASK not in step.text and not step.text.endswith("…")


def working(turns: Turns, projects: Sequence[str]) -> list[Recipe]:
    """Return the recent commands that have worked and did not fail when last run, the best proven first."""
    recipes = _recipes(turns.latest_steps(projects, "command", COMMANDS_READ))
    return sorted(recipes, key=lambda recipe: (-_proof(recipe), -recipe.step.time))


def for_task(turns: Turns, projects: Sequence[str], task: str, matches: Mapping[tuple[str, int], float]) -> list[Step]:
    """Return the working commands for a task, best first.

    `matches` says how well the words of some turns match the task, from 0 to 1. A command is found by its own words, or
    by those of a turn that ran it.
    """
    in_turns = [step for session, number in matches for step in turns.steps(session, "command", number, number)]
    steps = {*in_turns, *turns.latest_steps(projects, "command", COMMANDS_READ)}
    in_turn = {recipe.step.text: 0.0 for recipe in _recipes(in_turns)}
    for step in (step for step in in_turns if step.text in in_turn):
        in_turn[step.text] = max(in_turn[step.text], matches[step.session, step.turn])

    wanted, scores = {term[:_SHARED_START] for term in similarity.term_set(task)}, {}
    for recipe in _recipes(steps):
        own = {term[:_SHARED_START] for term in similarity.term_set(recipe.step.text)}
        match = in_turn.get(recipe.step.text, 0) + len(wanted & own) / max(1, len(wanted))
        if match > _LEAST_MATCH:
            scores[recipe.step] = match + 0.2 * math.log(_proof(recipe))
    ranked = sorted(scores, key=lambda step: (-scores[step], -step.time))
    return [step for step in ranked[:20] if turns.last_outcome(projects, step.text) != "failed"]


def _recipes(steps: Iterable[Step]) -> list[Recipe]:
    runs = defaultdict(list)
    for step in sorted(steps, key=lambda step: -step.time):
        runs[shell.key(step.text)].append(step)
    recipes = []
    for same in runs.values():
        worked = [step for step in same if step.outcome == "ok" and is_whole(step)]
        # A red test has still run.
        if worked and same[0].outcome != "failed" and is_task(worked[0].text):
            recipes.append(Recipe(worked[0], len({step.session for step in worked})))
    return recipes


def is_task(command: str) -> bool:
    """Return whether a line does more than look around, edit files or keep house."""
    jobs = [part for part in shell.parts(command) if shell.program(part) not in _HOUSEKEEPING]
    return not all(map(shell.only_looks, jobs)) and not shell.changes_files(command)


def _proof(recipe: Recipe) -> float:
    """Count the sessions in which it worked. Each further word narrows a command to one job, and counts against it."""
    return recipe.sessions / math.sqrt(len(shell.key(recipe.step.text).split()) or 1)


def digest(text: str) -> str:
    """Return a name for a text, by which it is counted as shown without being stored again."""
    return make_id("", text)[:12]
