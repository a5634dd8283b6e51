"""What the rules make of labelled messages, and of the real corpora."""

import json
from pathlib import Path

from benchmarks import speed
from memshare.capture.entry import Entry
from memshare.distill import rules
from memshare.text import similarity
from tests.support.sandbox import Sandbox


def run() -> None:
    for path in sorted(Path(__file__).with_name("cases").glob("instructions*.jsonl")):
        made = right = found = wanted = 0
        for row in map(json.loads, path.read_bytes().splitlines()):
            texts = [finding.text for finding in rules.extract("", [Entry("", "user", row["message"], 0)])]
            made += len(texts)
            right += sum(any(_is_same(text, keep) for keep in row["keep"]) for text in texts)
            found += sum(any(_is_same(text, keep) for text in texts) for keep in row["keep"])
            wanted += len(row["keep"])
        print(f"{path.stem}: {right} of {made} memories are worth keeping; {found} of {wanted} statements were found")
    with Sandbox(MEMSHARE_MODEL="none") as box:
        for corpus in speed.CORPORA:
            box.load_corpus(corpus)
        box.run("ingest")
        print("the real corpora:", box.run("distill").stdout)


def _is_same(text: str, keep: str) -> bool:
    return max(similarity.coverage(text, keep), similarity.coverage(keep, text)) > 0.5
