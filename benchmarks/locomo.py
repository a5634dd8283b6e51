"""LoCoMo (Maharana et al., 2024): the share of a question's evidence turns among the top 10, in categories 1 to 4."""

import json
from datetime import UTC, datetime
from statistics import fmean

from benchmarks.trials import load_model
from memshare.home import Home
from memshare.index.catalog import PASSAGE
from memshare.index.index import Index
from memshare.recall import candidates, rank
from memshare.recall.query import Query
from memshare.settings import Settings
from tests.support import transcript
from tests.support.sandbox import SHARED, Sandbox


def run() -> None:
    questions = []
    with Sandbox() as box:
        for number, sample in enumerate(json.loads((SHARED / "data" / "locomo" / "locomo10.json").read_bytes())):
            project = box.project(f"conversation-{number}")
            turns = _write_history(box, project, sample["conversation"])
            for question in sample["qa"]:
                evidence = {f"{project.name}/{turn}" for turn in question["evidence"]} & turns
                if question["category"] <= 4 and evidence:
                    questions.append((str(project), Query.of(question["question"]), evidence))
        box.run("ingest")
        box.run("server", "stop")
        index, model = Index(Home(box.data).index), load_model(Settings.model)
        pools = [
            (candidates.gather(index, model, query, [PASSAGE], [project]), evidence)
            for project, query, evidence in questions
        ]
    print(f"{len(pools)} questions: {_score(pools):.3f}")


def _score(pools: list[tuple[candidates.Pool, set[str]]]) -> float:
    shares = []
    for pool, evidence in pools:
        turns = list(dict.fromkeys(ranked.row.message for ranked in rank.rank(pool, is_question=True)))
        shares.append(len(evidence.intersection(turns[:10])) / len(evidence))
    return fmean(shares)


def _write_history(box: Sandbox, project, conversation: dict) -> set[str]:
    """The first speaker plays the user. A turn is its speaker's name, its text and its photo's caption."""
    written = set()
    for name, turns in conversation.items():
        if isinstance(turns, list):
            when = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            session = f"{project.name}-{name}"
            for turn in turns:
                role = "user" if turn["speaker"] == conversation["speaker_a"] else "assistant"
                text = f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}"
                line = transcript.record(role, text, project, session, when, uuid=f"{project.name}/{turn['dia_id']}")
                transcript.append(box.transcript(project, session), line)
                written.add(line["uuid"])
    return written
