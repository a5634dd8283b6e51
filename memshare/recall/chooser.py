"""Have a language model choose what to recall for a prompt. It returns labels, and the stored text is injected."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from importlib import resources

from pydantic import BaseModel

from memshare.capture import roles
from memshare.display import shortened, two_ends
from memshare.index import memory_rows
from memshare.index.catalog import COMMIT, Passage
from memshare.index.turns import Turn
from memshare.llm.ask import Asker
from memshare.privacy.clean import clean
from memshare.privacy.policy import Destination
from memshare.recall import pointers, render, select, shortlist, unhelpful
from memshare.recall.pack import Line
from memshare.recall.query import Query
from memshare.recall.situation import Situation

INSTRUCTIONS = resources.files("memshare.recall").joinpath("choosing.md").read_text("utf-8")
AT_START = resources.files("memshare.recall").joinpath("choosing_at_start.md").read_text("utf-8")

_MOST_PICKS = 3
_LONGEST_GIVEN = 110
_MOST_GIVEN = 12
_ENDS_OF_THE_PROMPT, _ENDS_OF_A_MESSAGE = 900, 300
_LONGEST_CLEANED = 50_000


class Pick(BaseModel):
    label: str
    why: str  # It is not used. A model that must give a reason picks less for a shared topic alone.
    sure: bool


class Answer(BaseModel):
    picks: list[Pick]


def candidates(situation: Situation, prompt: str, destination: Destination) -> list[Passage]:
    """Return the shortlist, without what this model may not see or the user has marked as unhelpful."""
    rows = shortlist.for_prompt(situation, prompt, lambda row: _may_show(situation, destination, row))
    marked = unhelpful.among(situation, Query.of(prompt), rows)
    return [row for row in rows if row.id not in marked]


def choose(
    situation: Situation, prompt: str, rows: Sequence[Passage], asker: Asker, is_cancelled: Callable[[], bool]
) -> list[Line]:
    """Ask the model which rows the agent needs, and return their lines."""
    labelled = {f"n{number}": row for number, row in enumerate(sorted(rows, key=lambda row: row.time), start=1)}
    turns = situation.catalog.turns.up_to(situation.session, limit=3)
    earlier = [turn for turn in turns if turn.reply and turn.project in situation.project.ids][:2]
    # A plan brings its own context, as the turns of a running session do.
    is_start = not any(turn.end > situation.context_start for turn in earlier) and not roles.is_document(prompt)
    request = _request(situation, prompt, labelled, earlier, asker.destination)
    answer = asker.ask(INSTRUCTIONS + (AT_START if is_start else ""), request, Answer, is_cancelled)
    # With such context, most picks that the model is unsure of are noise.
    picks = [pick for pick in (answer.picks if answer else ()) if pick.label in labelled and (pick.sure or is_start)]
    picked = [labelled[pick.label] for pick in sorted(picks, key=lambda pick: not pick.sure)[:_MOST_PICKS]]
    return list(select.as_answer(situation, [each for row in picked for each in _whole(situation, row)]))


def _whole(situation: Situation, row: Passage) -> Iterator[Passage]:
    """Yield a row and, if it is a decision, the other decisions that were saved from the same message."""
    yield row
    memories = situation.storage.memories
    for source in memories.sources(row.id)[:1] if row.speaker == "decision" else ():
        others = memories.get(event.memory for event in memories.heard_in(source.session, source.message)).values()
        parts = (each for each in others if each.type == "decision" and each.project == row.project and not each.until)
        yield from (memory_rows.as_row(each) for each in parts if each.id != row.id)


def _request(
    situation: Situation, prompt: str, labelled: dict[str, Passage], earlier: Sequence[Turn], destination: Destination
) -> str:
    given = [row for row in situation.catalog.by_ids(situation.shown) if _may_show(situation, destination, row)]
    sections: dict[str, Sequence[object]] = {
        # A heading comes first, since a host's command line would take input that starts with "/" for a command.
        "NOTES": [_note(situation, label, row) for label, row in labelled.items()],
        "ALREADY TOLD": [shortened(row.text, _LONGEST_GIVEN) for row in given[-_MOST_GIVEN:]],
        "THIS SESSION SO FAR": [
            {speaker: two_ends(text, _ENDS_OF_A_MESSAGE, " […] ")}
            for turn in reversed(earlier)
            for speaker, text in (("user", turn.prompt or turn.plan), ("agent", turn.reply))
        ],
        "NEW PROMPT": [
            {
                "branch": situation.branch,
                "text": two_ends(clean(prompt[:_LONGEST_CLEANED]), _ENDS_OF_THE_PROMPT, " […] "),
            }
        ],
    }
    return "\n\n".join("\n".join([heading, *map(render.as_json, rows)]) for heading, rows in sections.items() if rows)


def _note(situation: Situation, label: str, row: Passage) -> dict[str, object]:
    note: dict[str, object] = {"label": label, "on": str(date.fromtimestamp(row.time))}
    if row.is_memory or row.kind == COMMIT:
        note["kind"] = row.speaker if row.is_memory else "commit"
    else:
        note |= {"kind": render.speaker(row.speaker, row.via), "about": pointers.opening(situation, row)}
    note |= {"same_branch": True} if situation.is_from_branch(row) else {}
    return note | {"text": shortened(row.text, shortlist.LONGEST_NOTE)}


def _may_show(situation: Situation, destination: Destination, row: Passage) -> bool:
    if row.kind == COMMIT:  # The session's own model can read the repository, but not a linked project's.
        return row.project in situation.project.ids
    if row.is_memory:
        return situation.policy.may_show(destination, memory=situation.storage.memories.find(row.id))
    return situation.policy.may_show(destination, session=row.session)
