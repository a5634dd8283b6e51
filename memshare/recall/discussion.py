"""Read the whole discussion around a message, within a budget."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from memshare.capture import session_files
from memshare.capture.entry import SPOKEN, Entry
from memshare.display import two_ends
from memshare.index.turns import Step, Turn
from memshare.storage import Storage
from memshare.store import sessions
from memshare.work import commands

BUDGET = 16_000  # Characters, which is about 4,000 tokens.
_ENDS_OF_A_MESSAGE = 2500
_TURNS_READ = 40  # In each direction.
_MOST_COMMANDS = 10


class Discussion(NamedTuple):
    messages: list[Entry]  # The prompts, plans and last replies, and the message itself.
    around: list[Entry]  # All that was said in its own turn and the two beside it.
    commands: list[Step]  # Those that worked.
    files: list[str]  # Those that its own turn edited.
    continues_at: str  # The message that opens the next turn, if the budget ended it.


def around(storage: Storage, session: str, number: int, message: str = "") -> Discussion:
    """Return the discussion around a turn. It reaches twice as far ahead as back, since a decision comes last."""
    turns = storage.catalog.turns
    if not (before := turns.up_to(session, number, _TURNS_READ)):
        return Discussion([], [], [], [], "")
    own, after = before.pop(0), turns.following(session, number, _TURNS_READ + 1)
    before, after = ([turn for turn in each if turn.project == own.project] for each in (before, after))

    kept, room = [own], BUDGET - _size(own)
    ahead, back = list(after[:_TURNS_READ]), list(before)
    while any(side and _size(side[0]) <= room for side in (ahead, back)):
        for side in (ahead, ahead, back):
            if side and _size(side[0]) <= room:
                room -= _size(side[0])
                kept.append(side.pop(0))
    kept.sort()

    said = _read(storage, kept)
    wanted = {message, *(id for turn in kept for id in (turn.message, turn.reply_message))}
    messages = [entry for turn in kept for entry in _told(said[turn.number], wanted)]
    first, last = kept[0].number, kept[-1].number
    worked = {step.text: step for step in turns.steps(session, "command", first, last) if step.project == own.project}
    following = next((turn.message for turn in after if turn.number > last), "")
    return Discussion(
        [replace(entry, text=two_ends(entry.text.strip(), _ENDS_OF_A_MESSAGE, " […] ")) for entry in messages],
        [entry for turn in kept if abs(turn.number - own.number) <= 1 for entry in said[turn.number]],
        [step for step in worked.values() if _is_worth_telling(step)][-_MOST_COMMANDS:],
        list(dict.fromkeys(step.text for step in turns.steps(session, "edit", own.number, own.number))),
        following,
    )


def _size(turn: Turn) -> int:
    return len(turn.prompt) + len(turn.plan) + len(turn.reply) + 60


def _read(storage: Storage, turns: Sequence[Turn]) -> dict[int, list[Entry]]:
    """Return what was said in each turn, by its number."""
    session = turns[0].session
    path = storage.home.session_file(sessions.agent_of(storage.database, session), session)
    said: dict[int, list[Entry]] = {turn.number: [] for turn in turns}
    for turn in turns if path.exists() else ():
        lines = session_files.read(path, turn.offset)
        for entry, *_ in takewhile(lambda line: _is_in(turn, line), lines):  # noqa: B023 - it is used up at once
            if entry.kind in SPOKEN and entry.text.strip():
                said[turn.number].append(entry)
    return said


def _is_in(turn: Turn, line: session_files.Line) -> bool:
    opens_another = line.entry.kind == "user" and line.start != turn.offset and bool(line.entry.text.strip())
    return not opens_another and line.entry.project == turn.project


def _told(entries: Sequence[Entry], wanted: set[str]) -> list[Entry]:
    """Return a turn's prompt, plans and last words. Its other replies only lead up to those."""
    return [entry for entry in entries if entry.id in wanted or entry.kind == "plan" or entry is entries[-1]]


def _is_worth_telling(step: Step) -> bool:
    return step.outcome == "ok" and commands.is_whole(step) and commands.is_task(step.text)
