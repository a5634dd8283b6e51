"""Put the passages, turns and steps of the session files into the index's catalog."""

from collections.abc import Iterable
from pathlib import Path

from memshare.capture import roles, session_files
from memshare.capture.entry import SPOKEN, Entry
from memshare.display import two_ends
from memshare.index.catalog import PASSAGE, Catalog, Passage, titled
from memshare.index.turns import Step, Turn
from memshare.store.ids import make_id
from memshare.text import passages
from memshare.text.terms import terms

_BYTES_PER_BATCH = 200_000
_ENDS_OF_A_MESSAGE = 2000  # Characters. A message has its goal or its conclusion at one of its ends.


def has_unindexed(catalog: Catalog, path: Path) -> bool:
    return path.exists() and path.stat().st_size > catalog.cursor(path.stem)


def index_batch(catalog: Catalog, path: Path) -> None:
    """Index the next batch of a session file."""
    session, start, end = path.stem, catalog.cursor(path.stem), path.stat().st_size
    turns = catalog.turns.up_to(session)
    position = next((last.position + 1 for last in catalog.last_of_session(session)), 0)
    rows: list[Passage] = []
    steps: list[Step] = []
    rewound: list[str] = []
    for entry, offset, line_end in session_files.read(path, start):
        if entry.kind == "rewind":
            rewound += entry.text.split()
        elif entry.text.strip():
            if not turns or entry.kind == "user" or entry.project != turns[-1].project:
                turns.append(_next_turn(session, turns[-1] if turns else None, entry, offset))
            turns[-1] = turn = _with_entry(turns[-1], entry)
            if entry.kind in SPOKEN:
                rows += _passages(entry, turn, position + len(rows))
            elif entry.kind != "pr":
                details = entry.text, entry.folder, entry.outcome, entry.signature
                steps.append(Step(entry.id, session, turn.number, turn.project, entry.time, entry.kind, *details))
        if line_end > start + _BYTES_PER_BATCH:
            end = line_end
            break

    with catalog.transaction():
        catalog.add(rows)
        catalog.turns.save(turns, steps)
        if rewound:
            named = [row for row in catalog.of_messages(rewound) if row.session == session]
            catalog.remove(list({*named, *catalog.of_turns(session, catalog.turns.remove_opened_by(session, rewound))}))
        catalog.mark_final(session, turns[0].number if turns else 0)
        catalog.set_cursor(session, end)


def index_again(catalog: Catalog, paths: Iterable[Path]) -> None:
    """Replace the passages of session files that were overwritten. Those that are unchanged keep their vectors."""
    with catalog.transaction():
        for path in paths:
            old = catalog.with_vectors(passage.key for passage in catalog.of_session(path.stem))
            catalog.remove([passage for passage, _ in old])
            catalog.turns.remove_session(path.stem)
            catalog.drop_cursor(path.stem)
            while has_unindexed(catalog, path):
                index_batch(catalog, path)
            catalog.reuse_vectors(old, catalog.of_session(path.stem))
            catalog.start_generation()


def _next_turn(session: str, last: Turn | None, entry: Entry, offset: int) -> Turn:
    turn = Turn(session, last.number + 1 if last else 1, entry.project, entry.id, offset, entry.time, entry.time)
    if last and last.project == entry.project:
        turn = turn._replace(branch=last.branch, pull_request=last.pull_request * (entry.branch in ("", last.branch)))
    return turn._replace(via=entry.via if entry.kind == "user" else last.via if last else "")


def _with_entry(turn: Turn, entry: Entry) -> Turn:
    text = two_ends(entry.text, _ENDS_OF_A_MESSAGE, "\n\n")
    is_change = entry.kind in ("edit", "plan", "tasks", "pr") or (entry.kind == "command" and "git commit" in text)
    turn = turn._replace(end=entry.time, branch=entry.branch or turn.branch, has_changes=turn.has_changes or is_change)
    match entry.kind:
        case "user":
            return turn._replace(prompt=text)
        case "plan":
            return turn._replace(plan=text)
        case "pr" if text.isdecimal() and len(text) < 10:
            return turn._replace(pull_request=int(text))
        case "assistant" if not entry.via and not text.rstrip().endswith((":", "：")):
            return turn._replace(reply=text, reply_message=entry.id)
        case "command" | "edit":
            return turn._replace(reply="", reply_message="")
    return turn


def _passages(entry: Entry, turn: Turn, first_position: int) -> list[Passage]:
    return [
        Passage(
            key=0,
            id=make_id("p", entry.id, span.text),
            kind=PASSAGE,
            project=entry.project,
            session=turn.session,
            message=entry.id,
            speaker=entry.kind,
            time=entry.time,
            text=span.text,
            terms=" ".join(terms(titled(span.heading, span.text))),
            turn=turn.number,
            position=first_position + place,
            place=place,
            heading=span.heading,
            via=entry.via,
            branch=entry.branch,
            role=roles.of_passage(entry, span.start, span.text),
        )
        for place, span in enumerate(passages.split(entry.text[: passages.LONGEST_INDEXED]))
    ]
