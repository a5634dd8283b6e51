"""What the recorded language model makes of the real corpora, and what it costs."""

import statistics
from collections import Counter
from itertools import groupby, pairwise
from unittest.mock import patch

from benchmarks import real_sessions
from benchmarks.recorded_model import RecordedModel
from memshare.llm.claude import Claude
from memshare.llm.openai import OpenAi
from memshare.settings import Settings
from memshare.store import summaries


def run() -> None:
    # The endpoint stands in for the default back end, and so gets batches of that size.
    with RecordedModel() as model, patch.object(OpenAi, "batch_characters", Claude.batch_characters):
        for corpus in real_sessions.CORPORA:
            _report_needs(model, corpus)
            _report_cost(model, corpus)


def _report_needs(model: RecordedModel, corpus: str) -> None:
    """Distil whenever the user turns to another session, and look for each need among what is current by then."""
    replay, met = real_sessions.replay(), Counter()
    needs = {id: label for id, label in real_sessions.labels(corpus).items() if label["label"] == "need"}
    with real_sessions.scratch() as box:
        for session, group in groupby(replay.timeline(corpus), lambda turn: turn.session):
            turns = list(group)
            memories = [replay.plain(memory.text) for memory in box.memories.select("status = 'active'")]
            parts = [
                replay.plain(text) for each in summaries.select(box.state.database) for text in each.parts.values()
            ]
            for need in (needs[turn.id] for turn in turns if turn.id in needs):
                met["memory"] += any(replay.meets(need, text) for text in memories)
                met["either"] += any(replay.meets(need, text) for text in memories + parts)
            real_sessions.feed(box, corpus, session, [line for turn in turns for line in turn.lines])
            met["dropped"] += len(real_sessions.distil(box, model)["dropped"])
        print(
            f"{corpus}: of {len(needs)} needs, a memory met {met['memory']} in time, and a memory or a summary "
            f"{met['either']}. {len(box.memories.select())} memories were made, and {met['dropped']} dropped."
        )


def _report_cost(model: RecordedModel, corpus: str) -> None:
    """Distil as the server would, each hour and when a session ends, but with no daily cap."""
    turns, calls, characters = real_sessions.replay().timeline(corpus), Counter(), Counter()
    last_turns = {turn.session: turn.id for turn in turns}
    with real_sessions.scratch() as box:
        for turn, following in pairwise([*turns, turns[0]]):
            real_sessions.feed(box, corpus, turn.session, turn.lines)
            if last_turns[turn.session] == turn.id or following.time[:13] != turn.time[:13]:
                result = real_sessions.distil(box, model)
                calls[turn.time[:10]] += result["calls"]
                characters[turn.time[:10]] += result["characters"]
    over = sum(calls[day] > Settings.daily_calls or characters[day] > Settings.daily_chars for day in calls)
    print(
        f"  a working day takes {statistics.fmean(calls.values()):.1f} calls and "
        f"{statistics.fmean(characters.values()):,.0f} characters; at most {max(calls.values())} and "
        f"{max(characters.values()):,}. {over} of {len(calls)} days are over the default cap."
    )
