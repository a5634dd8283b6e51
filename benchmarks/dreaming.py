"""Sixty simulated days of dreaming, and the cost of one dream.

The simulation runs the real hook handlers, embedding model, distiller and schedule under a controlled clock. A stand-in
for the language model makes a memory of each statement in cases/dream.json, junk included, and notices no conflict.
It does not choose what to recall.
"""

import json
import os
import random
import subprocess
import tempfile
import time
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import time_machine

from benchmarks import filling, speed
from memshare.home import Home
from memshare.recall import briefing, render
from memshare.settings import Settings
from memshare.store import matches
from memshare.store.memories import ACTIVE
from tests.support import answers
from tests.support.in_process import InProcess
from tests.support.mock_api import MockApi, tool
from tests.support.sandbox import CACHE, Sandbox

CASES = json.loads((Path(__file__).parent / "cases" / "dream.json").read_text())
NEEDED = [*CASES["needed"], *CASES["held_out"]]  # Relevance was scaled with the first in sight.
_START = datetime(2026, 3, 2)
_DAYS, _QUIET_DAYS = 60, 7


def simulate(seeds: tuple[int, ...] = (1, 2, 3)) -> None:
    os.environ["XDG_CACHE_HOME"] = str(CACHE)
    with Sandbox() as box:
        box.run("install-hooks", "--no-backfill")  # Prepares the model.
    for seed in seeds:
        with (
            tempfile.TemporaryDirectory() as root,
            MockApi() as api,
            time_machine.travel(_START.timestamp()) as clock,
            InProcess(Path(root), Settings.model) as shop,
        ):
            api.usual = _stand_in
            shop.configure(llm="openai", llm_url=f"{api.url}/v1", daily_choices=0)
            print(f"seed {seed}")
            _live(shop, clock, random.Random(seed))


def _live(shop: InProcess, clock: time_machine.Traveller, generator: random.Random) -> None:
    said, asked = _script(generator)
    longest_briefing, promoted = 0, set()
    shop.dream_if_due()
    for day in range(_DAYS - _QUIET_DAYS):
        clock.move_to((_START + timedelta(day, hours=9)).timestamp())
        for statement in said[day]:
            shop.converse("shop", statement, "Understood.", wait=False)
        for prompt in [*asked[day], *generator.sample(CASES["chores"], 5)]:
            session = f"{day}-{generator.random()}"
            longest_briefing = max(longest_briefing, render.utf16_length(shop.briefing("shop", session)))
            shop.recall("shop", prompt, session)
            shop.converse("shop", prompt, "Done.", wait=False)
            clock.shift(timedelta(minutes=20))
        shop.distill()
        clock.move_to((_START + timedelta(day + 1, hours=3, seconds=20)).timestamp())
        shop.dream_if_due()
        promoted |= {memory.text for memory in shop.memories.select("promoted")}

    quiet = []
    for _ in range(_QUIET_DAYS):
        clock.shift(timedelta(days=1))
        quiet += [change["kind"] for change in shop.dream()["changes"]]
    _report(shop, promoted, longest_briefing, quiet)


def _script(generator: random.Random) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    """By day, what is said and what is asked. A needed memory is asked about seven times in one week."""
    said, asked = defaultdict(list), defaultdict(list)
    for case in NEEDED:
        first = generator.randrange(40)
        said[first].append(case["text"])
        for prompt in case["prompts"]:
            asked[first + generator.randint(1, 7)].append(prompt)
    for text in (*(case["text"] for case in CASES["rare"]), *CASES["passing"], *CASES["junk"]):
        said[generator.randrange(20)].append(text)
    for old, new in CASES["changed"]:
        said[generator.randrange(20)].append(old)
        said[generator.randrange(25, 45)].append(new)
    for day in range(_DAYS):  # So that the briefing has more to choose from than fits.
        said[day].append(f"Supplier {1000 + day} ships from depot {generator.randrange(100)} by its own courier.")
    return said, asked


def _stand_in(request: dict) -> list[dict]:
    if "NEW MESSAGES" not in answers.prompt_of(request):
        parts = dict.fromkeys(["diary", "went_well", "corrections", "ways_of_working", "watch_next"], "")
        return [tool("StructuredOutput", contradictions=[], **parts)]
    types = {case["text"]: case["type"] for case in (*NEEDED, *CASES["rare"])}
    said = [text for text, reply in pairwise(answers.new_messages(request)) if reply == "Understood."]
    made = [answers.memory(text, type=types.get(text, "fact")) for text in said]
    return answers.answer(*made)(request)


def _report(shop: InProcess, promoted: set[str], longest_briefing: int, quiet: list[str]) -> None:
    stored = {memory.text for memory in shop.memories.select()}
    active = {memory.text for memory in shop.memories.select("status = ?", ACTIVE)}
    needed, junk = {case["text"] for case in NEEDED}, stored & set(CASES["junk"])
    current = needed | {case["text"] for case in CASES["rare"]} | {new for _, new in CASES["changed"]}
    current |= {text for text in stored if text.startswith("Supplier")}
    outdated = {old for old, _ in CASES["changed"]} | {text for text in stored if " until " in text}
    for name in ("needed", "held_out"):
        print(
            f"  {name} memories promoted: {sum(case['text'] in promoted for case in CASES[name])} of {len(CASES[name])}"
        )
    for memory in shop.memories.select():
        if memory.text in needed - promoted:
            recalls = sum(match.is_recall for match in matches.by_memory(shop.state.database).get(memory.id, ()))
            print(f"    not promoted, with {recalls} recalls: {memory.text}")
    print(f"  junk promoted: {len(junk & promoted)} of {len(junk)}; anything else: {len(promoted - needed - junk)}")
    print(f"  current facts lost: {len(current - active)} of {len(current)}")
    print(f"  outdated facts retired: {len(outdated - active)} of {len(outdated)}")
    print(f"  longest briefing: {longest_briefing} of {briefing.MAX_CHARS} characters")
    print(f"  changes in {_QUIET_DAYS} nights with no input: {quiet or 'none'}")


def run_at_scale(sizes: tuple[int, ...] = (1000, 10_000)) -> None:
    """Memories are sentences from the real sessions, all in one project, and one in twenty is there twice."""
    for size in sizes:
        with Sandbox() as box:
            box.run("install-hooks", "--no-backfill")
            project, *_ = map(box.load_corpus, speed.CORPORA)
            box.run("ingest")
            filling.add_memories(box, project, size, filling.sentences(Home(box.data), 50, 250))
            speed.time_recall(f"with {size} memories", box, project)
            started = time.perf_counter()
            changes = len(box.report("dream", "--force")["changes"])
            print(f"a dream over {size} memories: {time.perf_counter() - started:.1f} s, {changes} changes")
            print(f"server: {speed.resident_megabytes(box)} MB resident")
            # One dream is over before the prompts are.
            loop = f'while [ ! -e "$0/enough" ]; do "{box.executable}" dream --dry-run >/dev/null; done'
            with subprocess.Popen(["/bin/sh", "-c", loop, box.root], env=box.env):
                speed.time_recall("while dreaming", box, project)
                (box.root / "enough").touch()
