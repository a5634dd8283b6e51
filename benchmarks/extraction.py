"""What the rules make of labelled messages, and of the real corpora."""

import json
from pathlib import Path

from benchmarks import speed
from memshare.capture.entry import Entry
from memshare.distill import rules
from memshare.text import similarity
from tests.support.sandbox import Sandbox

CASES = Path(__file__).with_name("cases")


def run() -> None:
    for name in ("instructions", "instructions-held-out", "told"):
        made = right = found = wanted = 0
        for row in map(json.loads, (CASES / f"{name}.jsonl").read_bytes().splitlines()):
            message = row.get("message") or row.get("told", "")
            keep = row["keep"] if "keep" in row else [message] * bool(message)
            texts = [finding.text for finding in rules.extract("", [Entry("", "user", message, 0)])]
            made += len(texts)
            right += sum(any(_is_same(text, each) for each in keep) for text in texts)
            found += sum(any(_is_same(text, each) for text in texts) for each in keep)
            wanted += len(keep)
        print(f"{name}: {right} of {made} memories are worth keeping; {found} of {wanted} statements were found")
    with Sandbox(MEMSHARE_MODEL="none") as box:
        for corpus in speed.CORPORA:
            box.load_corpus(corpus)
        box.run("ingest")
        print("the real corpora:", box.run("distill").stdout)


def _is_same(text: str, keep: str) -> bool:
    return max(similarity.coverage(text, keep), similarity.coverage(keep, text)) > 0.5
