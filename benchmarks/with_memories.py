"""Quality and speed again, with hundreds of memories in the store.

The real distiller runs against a stand-in for the language model. For each call the stand-in makes memories of three
seeded sentences, whatever they say, and declares one in ten to conflict with a known memory.
"""

import json
import random
import re

from benchmarks import cases, quality, speed
from tests.support import answers
from tests.support.mock_api import MockApi, tool
from tests.support.sandbox import Sandbox

_HABITS = (
    "Keep answers short, and lead with the conclusion.",
    "Write commit messages in the imperative.",
    "Run the tests before saying that something is done.",
    "Prefer small functions to comments.",
    "Ask before adding a dependency.",
    "Never force-push to a shared branch.",
    "用中文解释复杂的概念。",
    "Use British spelling in documentation.",
)


def run() -> None:
    generator = random.Random(1)
    labelled = cases.load("git-sync", "git-sync-2", "evaluator")
    for corpus in ("git-sync", "evaluator"):
        limits = {"MEMSHARE_DAILY_CALLS": "10000", "MEMSHARE_DAILY_CHARS": "100000000"}
        with MockApi() as api, Sandbox(MEMSHARE_LLM_URL=f"{api.url}/v1", **limits) as box:
            api.usual = lambda request: _stand_in(request, generator)
            box.run("install-hooks", "--no-backfill")
            project = box.load_corpus(corpus)
            box.run("ingest")
            for habit in _HABITS:
                box.remember(project, habit, "--scope", "user")
            box.run("distill", "--history", MEMSHARE_LLM="openai")
            print(f"{corpus}: {len(box.listed(project, '--all'))} memories, {len(box.listed(project))} of them current")
            blocks = [(case, box.recall(project, case.prompt)) for case in labelled if case.corpus == corpus]
            speed.time_recall("with memories", box, project, corpus)
            speed.time_hook("briefing", box, project, "SessionStart", [{"source": "startup"}] * 30)
        for source in dict.fromkeys(case.source for case, _ in blocks):
            quality.report(source, [(case, block) for case, block in blocks if case.source == source])


def _stand_in(request: dict, generator: random.Random) -> list[dict]:
    sentences = [s for text in answers.new_messages(request) for s in re.split(r"(?<=\.)\s|\n", text)]
    usable = [sentence for sentence in sentences if 80 < len(sentence) < 250]
    known = [json.loads(line)["label"] for line in re.findall(r'^\{"label":.*', answers.prompt_of(request), re.M)]
    memories = [
        answers.memory(sentence, conflicts=generator.sample(known, 1) if known and generator.random() < 0.1 else [])
        for sentence in generator.sample(usable, min(3, len(usable)))
    ]
    return [tool("StructuredOutput", memories=memories, summary={"done": "", "open": "", "next": ""})]
