"""Compose what a session starts with: where the work stands, the commands that keep failing, and the memories."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from memshare.capture import roles
from memshare.display import count, shortened
from memshare.index.catalog import Passage
from memshare.index.turns import Turn
from memshare.recall import lines, pack, work_lines
from memshare.recall.pack import Block, Line
from memshare.recall.render import escape
from memshare.recall.situation import Situation
from memshare.store.kinds import SCOPES
from memshare.store.memories import ACTIVE, BY_LLM, BY_TEAM, BY_USER, HABITS, Memory
from memshare.text import concepts, cues
from memshare.work import excerpts, fixes, stints
from memshare.work.stints import Stint

USUAL_CHARS, MAX_CHARS = 2450, 4000  # Only what is standing may take it beyond the first.
MAX_SUBAGENT_CHARS = 800
_HEADINGS = {
    "core": "How to work with this user:",
    "user": "This user's habits, in all projects:",
    "project": "This project:",
}
_MORE_CHARS = 170  # Kept free for the line on what was left out.
_THIS_SESSION_CHARS = 1200
_MISTAKE_DAYS, _MOST_MISTAKES = 30, 2
_MOST_BRANCHES = 4
_MOST_CONSIDERED = 200
_WEIGHTY, _HIGHEST_IMPORTANCE = 4, 5
_BRANCH_BONUS = 1.5
_SESSIONS_READ, _TURNS_READ, _PROMPTS_READ = 4, 6, 300
_LONG_PROMPT = 3000
_MOST_FILES = 15
_SHORTEST_CONCLUSION_BYTES, _TYPICAL_CONCLUSION_BYTES = 150, 200


def compose(situation: Situation, source: str = "startup") -> Block:
    """Compose the briefing. A resumed session is not told again what it has in its context."""
    record, is_resumed = situation.record, source in ("resume", "fork")
    now = record.last_activity(situation.session) or time.time()
    state = work_lines.current_state(situation)
    state = None if state and is_resumed and state.session == situation.session else state
    memories = _by_priority(situation, current_memories(situation), now)
    work = [
        *(_this_session(situation) if source == "compact" else ()),
        *(work_lines.of_state(situation, state) if state else ()),
        *_other_work(situation, state, now),
        *_mistakes(situation, now),
    ]
    offered = chain(
        (replace(line, extra_room=MAX_CHARS - USUAL_CHARS) for line in work),
        (_line(situation, memory) for memory in memories[:_MOST_CONSIDERED]),
        _earlier_replies(situation, is_resumed) if state and state.branch == situation.branch else (),
    )
    most_bytes, known = situation.listener.most_bytes, situation.shown if is_resumed else ()
    block = pack.pack(offered, pack.BRIEFING, USUAL_CHARS - _MORE_CHARS, most_bytes - 4 * _MORE_CHARS, known)
    rest = [each for each in memories if block.fates.get(each.id) not in (*pack.SAID, pack.REPEATS)]
    if not block.lines or not rest:
        return block
    return pack.pack([*block.lines, _more(rest)], pack.BRIEFING, MAX_CHARS, most_bytes)


def for_subagent(situation: Situation) -> Block:
    """Return the standing rules that fit. Its task is not known, so nothing else could be chosen for it."""
    now = situation.record.last_activity() or time.time()
    rules = _by_priority(situation, filter(_is_rule, current_memories(situation)), now)
    said = (Line(memory.id, f"- {escape(memory.text)}") for memory in rules)
    offered = chain(said, (replace(line, heading="") for line in _mistakes(situation, now)))
    return pack.pack(offered, pack.SUBAGENT, MAX_SUBAGENT_CHARS, situation.listener.most_bytes)


def current_memories(situation: Situation) -> list[Memory]:
    """Return those that hold here. A host's own notes are left out, since it loads them itself."""
    memories, project = situation.storage.memories, situation.project
    overriders = memories.overriders(project.ids)
    current = [each for each in project.memories(memories) if each.status == ACTIVE and each.id not in overriders]
    return [memory for memory in current if memory.origin == BY_TEAM or not memory.is_mirror]


def _this_session(situation: Situation) -> Iterator[Line]:
    """Yield what the user has laid down in this session, word for word, and the files that it has edited."""
    turns, session, ids = situation.catalog.turns, situation.session, situation.project.ids
    read = sorted({*turns.following(session, 0, _TURNS_READ), *turns.up_to(session, limit=_PROMPTS_READ)})
    prompts = (_whole_prompt(situation, turn) for turn in read if not turn.via and turn.project in ids)
    rules = [rule for prompt in prompts for rule in excerpts.rules(prompt)]
    # The first request often has the terms of the whole task. After it, the latest count most.
    by_priority, room = dict.fromkeys([*rules[:3], *reversed(rules)]), _THIS_SESSION_CHARS
    kept = {rule for rule in by_priority if (room := room - len(rule)) >= 0}
    heading = "Earlier in this session:"
    for number, rule in enumerate(dict.fromkeys(rule for rule in rules if rule in kept)):
        yield Line(f"rule {number} of {session}", f"- The user said: “{escape(rule)}”", heading, sources=(session,))

    edits = turns.steps(session, "edit", 0, read[-1].number) if read else []
    files = list(dict.fromkeys(situation.project.relative(step.text) or step.text for step in reversed(edits)))
    if files:
        more = f" and {len(files) - _MOST_FILES} more" if len(files) > _MOST_FILES else ""
        named = shortened(", ".join(files[:_MOST_FILES]), _THIS_SESSION_CHARS // 2)
        yield Line(f"edits of {session}", f"- Edited: {escape(named)}{more}", heading, sources=(session,))


def _whole_prompt(situation: Situation, turn: Turn) -> str:
    """A turn has only the two ends of a long prompt, and a rule that is cut short says something else."""
    if len(turn.prompt) < _LONG_PROMPT:
        return turn.prompt
    return "\n\n".join(row.text for row in situation.catalog.of_messages([turn.message]) if row.role != roles.PASTE)


def _other_work(situation: Situation, state: Stint | None, now: float) -> Iterator[Line]:
    record, heading = situation.record, "Other work:"
    for other in record.on_same_branch(situation.session, situation.ended_sessions, situation.branch)[:1]:
        is_described = bool(state and state.session == other.stint.session)
        yield replace(work_lines.of_parallel(situation, other, names_goal=not is_described), heading=heading)
    if record.is_shared(situation.branch):
        unmerged = record.open_work(now - work_lines.RECENT_SECONDS, work_lines.BRANCHES_READ)
        others = (each for each in unmerged if not state or each.branch != state.branch)
        yield from work_lines.of_open_work(situation, list(islice(others, _MOST_BRANCHES)), "Other open work:")


def _mistakes(situation: Situation, now: float) -> Iterator[Line]:
    turns, since = situation.catalog.turns, now - _MISTAKE_DAYS * 86400
    found = fixes.recurring(turns, situation.project.ids, since, _MOST_MISTAKES) if situation.uses_commands else []
    for fix, sessions in found:
        said = work_lines.of_fix(situation, fix, f"with an error that {sessions} sessions have met, last")
        yield from (replace(line, heading="Commands that keep failing:") for line in said)


def _line(situation: Situation, memory: Memory) -> Line:
    extra_room = MAX_CHARS - USUAL_CHARS if _is_standing(memory) else 0
    line = lines.of_memory(situation, memory)
    return replace(line, heading=_HEADINGS[memory.scope], order=(SCOPES.index(memory.scope),), extra_room=extra_room)


def _more(rest: Sequence[Memory]) -> Line:
    """Say how many memories were left out, and the topics that most of them share."""
    counts = Counter(word for memory in rest[:_MOST_CONSIDERED] for word in _topics(memory))
    topics = shortened(escape(", ".join(word for word, _ in counts.most_common(8))), _MORE_CHARS - 85)
    text = f"{count(len(rest), 'more memory', 'more memories')}{f', on: {topics}' if topics else ''}."
    return Line("more memories", f"- {text} memshare's `search` tool finds them.", "Not shown:", (math.inf,))


def _topics(memory: Memory) -> list[str]:
    """Return the words of a memory that its situations have too, if it has any. The others mostly tell the story."""
    asked_about = concepts.words_of(memory.situations or memory.text)
    return [word for term, word in concepts.words_of(memory.text).items() if term in asked_about]


def _is_rule(memory: Memory) -> bool:
    """Return whether it says how to work. One that is typed into a project is filed as a fact, whatever it says."""
    is_typed = memory.origin in (BY_USER, BY_TEAM)
    return memory.type in HABITS or bool(memory.pinned) or (is_typed and bool(cues.RULE.search(memory.text)))


def _is_standing(memory: Memory) -> bool:
    """Return whether it belongs in every briefing, and not only while there is room to spare."""
    is_weighty_habit = memory.type in HABITS and memory.importance >= _WEIGHTY
    return bool(memory.origin != BY_LLM or not memory.project or memory.pinned or memory.promoted or is_weighty_habit)


def _by_priority(situation: Situation, memories: Iterable[Memory], now: float) -> list[Memory]:
    """Order by pin, core scope and promotion. Then what is standing goes by importance, and the rest by recency too."""

    def priority(memory: Memory) -> tuple[bool, bool, bool, bool, float]:
        days = max(0, now - memory.time) / 86400
        if memory.origin == BY_TEAM and _is_rule(memory):
            weight = float(_HIGHEST_IMPORTANCE)
        elif _is_standing(memory):  # A step of importance is worth a month, then two more. A habit ages more slowly.
            weight = memory.importance - math.log2(1 + days / (30 if memory.project else 90))
        else:
            weight = memory.importance - math.log1p(days)
            weight += _BRANCH_BONUS if memory.id in situation.memories_of_branch else 0
        return bool(memory.pinned), memory.scope == "core", bool(memory.promoted), _is_standing(memory), weight

    return sorted(memories, key=priority, reverse=True)


def _earlier_replies(situation: Situation, is_resumed: bool) -> Iterator[Line]:
    """Yield the passages of this branch's last replies that a new session is likeliest to need, best first.

    Only a reply that reports a change or ends its session counts. Any other may be a guess that was then ruled out.
    """
    work = (each for each in situation.record.stints(situation.branch) if each.kind == "work")
    others = (stint for stint in work if not is_resumed or stint.session != situation.session)
    scores: dict[Passage, float] = {}
    for sessions_back, stint in enumerate(islice(others, _SESSIONS_READ)):
        full = [turn for turn in stint.turns if stints.is_full(turn.reply)]
        reports = [turn for turn in full if turn.has_changes or turn is stint.turns[-1]]
        for turns_back, turn in enumerate(reports[::-1][:_TURNS_READ]):
            for row in situation.catalog.of_messages([turn.reply_message]):
                if (size := len(row.text.encode())) >= _SHORTEST_CONCLUSION_BYTES and not row.role:
                    distance = math.sqrt(1 + sessions_back) * (1 + turns_back) * (1 + row.place)
                    scores[row] = 2 * math.log(size / _TYPICAL_CONCLUSION_BYTES) - math.log(distance)
    for row in sorted(scores, key=lambda row: -scores[row]):
        yield replace(lines.of_passage(situation, row), heading="Earlier replies on this branch, oldest first:")
