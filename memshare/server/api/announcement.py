"""The line that the user sees at a session's start: what was loaded, and what was learnt since the last start."""

from functools import partial

from memshare.display import count, printable, shortened
from memshare.projects.projects import Project
from memshare.recall.pack import Block
from memshare.server.api.context import Context
from memshare.store import memory_queries

_LONGEST_QUOTE = 70
_ANNOUNCED = "announced:"  # With a project's id, the key of the memories' revision at its last session's start.


def announce(context: Context, project: Project, briefing: Block, is_resumed: bool) -> str:
    """Return the line, and note how far the user has now been told. A resumed session with no news gets none."""
    database, revision = context.state.database, context.state.memories.revision()
    told = [last for id in project.ids if isinstance(last := database.get(_ANNOUNCED + id), int)]
    learnt = memory_queries.added_between(database, project.ids, max(told), revision) if told else []
    context.writer.submit(partial(database.put, _ANNOUNCED + project.id, revision))
    if is_resumed and not briefing.text and not learnt:
        return ""
    return f"memshare: {_loaded(context, briefing, is_resumed)}.{_learnt(learnt)}"


def _loaded(context: Context, briefing: Block, is_resumed: bool) -> str:
    memories = len(context.state.memories.get(briefing.ids))
    parts = [count(memories, "memory", "memories")] if memories else []
    if any(line.sources for line in briefing.lines):
        parts.append("notes on recent work")
    if parts:
        return f"loaded {' and '.join(parts)}"
    return "nothing more to load" if is_resumed else "on, with nothing to load here yet"


def _learnt(texts: list[str]) -> str:
    if not texts:
        return ""
    latest = printable(shortened(" ".join(texts[0].split()), _LONGEST_QUOTE))
    return f" New since last time: “{latest}”" + (f" and {len(texts) - 1:,} more." if len(texts) > 1 else "")
