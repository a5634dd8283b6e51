"""The deep phase: resolve contradictions, retire what is outdated, and promote."""

from collections.abc import Iterable, Iterator
from datetime import date

from memshare.dream import promotion
from memshare.dream.snapshot import ARCHIVED, CLEARED, DAY, MARKED, SUPERSEDED, Snapshot, quoted
from memshare.memories import judge, reconcile
from memshare.store import memories, sessions, summaries
from memshare.store.memories import HABITS, Memory

CONFLICT = "conflict"


def run(snapshot: Snapshot, pairs_from_llm: Iterable[tuple[str, str]] = ()) -> None:
    for pair in dict.fromkeys(tuple(sorted(pair)) for pair in (*_contradictions(snapshot), *pairs_from_llm)):
        if all(id in snapshot.active for id in pair):
            _resolve(snapshot, *sorted((snapshot.active[id] for id in pair), key=lambda memory: memory.time))
    _retire(snapshot)
    promotion.promote(snapshot)
    promotion.let_lapse(snapshot)


def _contradictions(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    latest: dict[object, Memory] = {}  # By place and frame.
    for memory in snapshot.each():
        for key in ((memory.scope, memory.project, frame) for frame in judge.frames(memory.text)):
            if key in latest and judge.changes_one_value(memory.text, latest[key].text):
                yield latest[key].id, memory.id
            latest[key] = memory


def _resolve(snapshot: Snapshot, earlier: Memory, later: Memory) -> None:
    """Supersede the earlier memory, or report the conflict. A project's exception to a habit is no contradiction."""
    if earlier.project != later.project or earlier.id == later.id:
        return
    may_replace = snapshot.past[later.id].times_said or not reconcile.is_users_order(earlier)
    if may_replace and snapshot.may_retire(earlier) and earlier.time < later.time:
        retired = {"status": memories.SUPERSEDED, "superseded_by": later.id, "until": later.time}
        snapshot.change(earlier, SUPERSEDED, f"contradicted by the later {quoted(later)}", [later], **retired)
    elif snapshot.is_fresh(earlier.id) or snapshot.is_fresh(later.id):
        snapshot.remark(CONFLICT, f"{quoted(earlier)} against {quoted(later)}", [earlier, later])


def _retire(snapshot: Snapshot) -> None:
    # A project's memories age only while it is in use, or coming back to it would find nothing.
    last_used = {"": 0.0}
    uses = [(session.project, session.grown) for session in sessions.select(snapshot.database)]
    uses += [(summary.project, summary.time) for summary in summaries.select(snapshot.database)]
    for stored, moment in uses:
        for project in ("", snapshot.project_id(stored) or ""):
            last_used[project] = max(moment, last_used.get(project, 0))
    for memory in snapshot.each():
        why = _why_outdated(snapshot, memory, last_used.get(memory.project) or snapshot.now)
        if why and memory.stale:
            snapshot.change(memory, ARCHIVED, why, status=memories.ARCHIVED, until=snapshot.now, stale=0)
        elif why:
            snapshot.change(memory, MARKED, why, stale=snapshot.now)
        elif memory.stale:
            snapshot.change(memory, CLEARED, "it is no longer outdated", stale=0)


def _why_outdated(snapshot: Snapshot, memory: Memory, project_used: float) -> str:
    """Return why the memory is outdated, or "". Lessons (rarely needed) and habits (in the briefing) do not age."""
    if memory.type == "lesson" or not snapshot.may_retire(memory):
        return ""
    matched = [match.time for match in snapshot.matches.get(memory.id, ())]
    used = max(memory.time, snapshot.past[memory.id].edited, *matched)
    if memory.type not in HABITS and 0 < snapshot.settings.max_age_days * DAY < project_used - used:
        return f"not said, edited or recalled since {date.fromtimestamp(used)}"
    return ""
