"""Find the commands that work. A command is always given as the step that ran it, and so exactly as it ran."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from memshare.capture.commands import CUT
from memshare.index.turns import Step, Turns
from memshare.privacy.redact import MASK
from memshare.projects.projects import Project
from memshare.store.ids import make_id
from memshare.text import shell, similarity
from memshare.text.terms import is_cjk

COMMANDS_READ = 1500
_HOUSEKEEPING = ("git", "gh", "rm", "mv", "cp", "mkdir", "touch", "chmod", "kill", "pkill", "cd", "memshare")
_SHARED_START = 4  # Letters. "eslint" is the command for "the linter", and stemming does not see that.
_LEAST_MATCH = 0.5
_MOST_RANKED = 20
_HAS_RUN = ("ok", "red")  # A test that finds a fault has still run.


class Recipe(NamedTuple):
    step: Step  # Its last run that worked.
    sessions: int  # In how many it has worked.


def is_whole(step: Step) -> bool:
    """Return whether the stored line is the one that ran, with nothing cut or masked, and all of it can be seen."""
    is_visible = step.text.replace("\n", "").replace("\t", "").isprintable()
    return is_visible and MASK not in step.text and not step.text.endswith(CUT)


def folder(project: Project, step: Step) -> str:
    """Return where a command started: within the project if it was, "." for its top, or "" if that is not known."""
    return (project.relative(step.folder) or step.folder) if step.folder else ""


def still_runs(turns: Turns, projects: Sequence[str], step: Step) -> bool:
    return turns.last_outcome(projects, step) in _HAS_RUN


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

    wanted, scores = {term[:_SHARED_START] for term in similarity.term_set(task) if not is_cjk(term)}, {}
    for recipe in _recipes(steps):
        own, line = similarity.term_set(recipe.step.text), recipe.step.text.casefold()
        named = sum(term in line if len(term) == _SHARED_START else term in own for term in wanted)
        matches_by = named / max(1, len(wanted)), in_turn.get(recipe.step.text, 0)
        if max(matches_by) > _LEAST_MATCH:
            scores[recipe.step] = sum(matches_by) + 0.2 * math.log(_proof(recipe))
    best: list[Step] = []
    for step in sorted(scores, key=lambda step: (-scores[step], -step.time))[:_MOST_RANKED]:
        is_narrower = any(shell.key(step.text).startswith(f"{shell.key(each.text)} ") for each in best)
        best += [step] * (not is_narrower and still_runs(turns, projects, step))
    return best


def _recipes(steps: Iterable[Step]) -> list[Recipe]:
    runs = defaultdict(list)
    for step in sorted(steps, key=lambda step: -step.time):
        runs[shell.key(step.text)].append(step)
    recipes = []
    for same in runs.values():
        worked = [step for step in same if step.outcome == "ok" and is_whole(step)]
        if worked and same[0].outcome in _HAS_RUN and is_task(worked[0].text):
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
