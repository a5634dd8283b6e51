"""Put the passages and steps of the session files into the index's catalog."""

from collections.abc import Iterable
from pathlib import Path

from memshare.capture import roles, session_files
from memshare.capture.entry import SPOKEN, Entry
from memshare.display import two_ends
from memshare.index.catalog import Catalog, Passage, titled
from memshare.index.steps import Step
from memshare.store.ids import make_id
from memshare.text import passages
from memshare.text.terms import terms

_BYTES_PER_STEP = 200_000
_GAP = 1000  # Skipped where a session changes project, so that no passage has neighbours in another project.
_ENDS_OF_A_STEP = 2000  # Characters. A message has its goal or its conclusion at one of its ends.


def has_unindexed(catalog: Catalog, path: Path) -> bool:
    return path.exists() and path.stat().st_size > catalog.cursor(path.stem)


def index_batch(catalog: Catalog, path: Path) -> None:
    """Index the next batch of a session file."""
    header, session = session_files.read_header(path), path.stem
    start, end = catalog.cursor(session), path.stat().st_size
    last = catalog.last_of_session(session)
    exchange, position = (last[0].exchange, last[0].position + 1) if last else (0, 0)
    project = last[0].project if last else header and header.project
    batch: list[Passage] = []
    steps: list[Step] = []
    rewound: list[str] = []
    for entry, _, line_end in session_files.read(path, start) if header else ():
        if entry.kind in SPOKEN and entry.project != project:
            exchange, position, project = exchange + _GAP, position + _GAP, entry.project
        if entry.kind == "user":
            exchange += 1
        if entry.kind == "rewind":
            rewound += entry.text.split()
        elif entry.text.strip():
            steps.append(_step(entry, session, entry.project))
        spans = passages.split(entry.text[: passages.LONGEST_INDEXED]) if entry.kind in SPOKEN else []
        for place, span in enumerate(spans):
            passage = Passage(
                key=0,
                id=make_id("p", entry.id, span.text),
                project=entry.project,
                session=session,
                message=entry.id,
                kind=entry.kind,
                time=entry.time,
                exchange=exchange,
                position=position + len(batch),
                place=place,
                heading=span.heading,
                text=span.text,
                terms=" ".join(terms(titled(span.heading, span.text))),
                via=entry.via,
                branch=entry.branch,
                role=roles.of_passage(entry, span.start, span.text),
                corrects=place == 0 and roles.corrects(entry, span.text),
            )
            batch.append(passage)
        if line_end > start + _BYTES_PER_STEP:
            end = line_end
            break
    with catalog.transaction():
        catalog.add(batch)
        catalog.steps.add(steps)
        if rewound:
            catalog.remove([passage for passage in catalog.of_messages(rewound) if passage.session == session])
            catalog.steps.remove(session, rewound)
        catalog.mark_final(session, last[0].exchange if last else 0)
        catalog.set_cursor(session, end)


def index_again(catalog: Catalog, paths: Iterable[Path]) -> None:
    """Replace the passages of session files that were overwritten. Those that are unchanged keep their vectors."""
    with catalog.transaction():
        for path in paths:
            old = catalog.with_vectors(passage.key for passage in catalog.of_session(path.stem))
            catalog.remove([passage for passage, _ in old])
            catalog.steps.remove(path.stem)
            catalog.drop_cursor(path.stem)
            while has_unindexed(catalog, path):
                index_batch(catalog, path)
            catalog.reuse_vectors(old, catalog.of_session(path.stem))
            catalog.start_generation()


def _step(entry: Entry, session: str, project: str) -> Step:
    text = two_ends(entry.text, _ENDS_OF_A_STEP, "\n\n")
    details = entry.via, entry.outcome, entry.signature
    return Step(entry.id, session, project, entry.branch, entry.time, entry.kind, text, *details)
