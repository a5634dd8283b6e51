"""python -m benchmarks.recorded_model: serve a language model's recorded answers as an endpoint.

answers/ has them by message, so the distiller may batch messages as it likes. A memory is filed under the message that
it quotes, and a summary under the last message that it covers. A quote is kept as two positions in its message.
A choice is filed under its prompt, with a digest of each note that was picked. Other prompts get no picks.
"""

import hashlib
import json
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from memshare.capture.entry import Entry
from memshare.distill import quotes
from tests.support import answers
from tests.support.mock_api import MockApi, tool

FOLDER = Path(__file__).with_name("answers")
_CHECKOUT = re.compile(r"/[\w./-]*/(git-sync|evaluator|cli)(?![\w-])")
_NO_SUMMARY = {"goal": "", "done": "", "open": "", "next": ""}


class RecordedModel(MockApi):
    def __init__(self, is_always_sure: bool = False) -> None:
        super().__init__()
        self._rows, self._is_always_sure = defaultdict(list), is_always_sure
        for path in FOLDER.glob("*.jsonl"):
            for row in map(json.loads, path.read_bytes().splitlines()):
                self._rows[row.pop("message")].append(row)
        self.usual = self._answer
        self.choices: list[int] = []  # The size of each request for a choice.
        self.variables = {
            "MEMSHARE_LLM": "openai",
            "MEMSHARE_LLM_URL": f"{self.url}/v1",
            "MEMSHARE_DAILY_CALLS": "100000",
            "MEMSHARE_DAILY_CHARS": "1000000000",
            "MEMSHARE_DAILY_CHOICES": "100000",
            "MEMSHARE_DREAMING": "false",
        }

    def _answer(self, request: dict) -> list[dict]:
        self.requests.clear()
        sections = _sections(answers.prompt_of(request))
        if "NEW PROMPT" not in sections:
            return [tool("StructuredOutput", **self._distilled(sections))]
        self.choices.append(sum(len(message["content"]) for message in request["messages"]))
        labels = {_digest(note["text"]): note["label"] for note in sections["NOTES"]}
        picks = [
            {"label": labels[pick["note"]], "why": "", "sure": pick["sure"] or self._is_always_sure}
            for row in self._rows[_prompt_key(sections)]
            for pick in row["picks"]
            if pick["note"] in labels
        ]
        return [tool("StructuredOutput", picks=picks)]

    def _distilled(self, sections: dict[str, list]) -> dict:
        labels = {_digest(memory["text"]): memory["label"] for memory in sections["KNOWN MEMORIES"]}
        memories, summary = [], _NO_SUMMARY
        for message in sections["NEW MESSAGES"]:
            for row in self._rows[_key(message)]:
                if "summary" in row:
                    summary = row["summary"]
                    continue
                related = {name: labels.get(row[name], "") for name in ("repeats", "overrides")}
                conflicts = [labels[digest] for digest in row["conflicts"] if digest in labels]
                memories.append({**row, **related, "conflicts": conflicts, "quote": _quote(message, row["quote"])})
        return {"memories": memories, "summary": summary}


def as_rows(request: str, answer: dict) -> Iterator[dict]:
    """Turn a model's answer to one request into the rows that are kept."""
    sections = _sections(request)
    labelled = [*sections["NOTES"], *sections["KNOWN MEMORIES"]]
    digests = defaultdict(str, {each["label"]: _digest(each["text"]) for each in labelled})
    if "picks" in answer:
        picks = [{"note": digests[pick["label"]], "sure": pick["sure"]} for pick in answer["picks"]]
        yield {"message": _prompt_key(sections), "picks": picks}
        return

    messages = sections["NEW MESSAGES"]
    entries = [
        Entry(str(number), "user" if message["from"] == "user" else "assistant", message["text"], 0)
        for number, message in enumerate(messages)
    ]
    for memory in answer["memories"]:
        found = quotes.locate(memory["quote"], entries)
        message = messages[int(found.entry.id) if found else -1]
        yield {
            "message": _key(message),
            **memory,
            "quote": _positions(message, found.quote) if found else [0, 0],
            "repeats": digests[memory["repeats"]],
            "conflicts": [digests[label] for label in memory["conflicts"]],
            "overrides": digests[memory["overrides"]],
        }
    yield {"message": _key(messages[-1]), "summary": _NO_SUMMARY | answer["summary"]}


def _sections(request: str) -> dict[str, list]:
    """Return a request's lines of JSON, by the heading above them."""
    parts = (part.split("\n") for part in request.strip().split("\n\n"))
    return defaultdict(list, {heading: list(map(json.loads, lines)) for heading, *lines in parts})


def _key(message: dict) -> str:
    """Name a message by its day and its two ends, which are the same wherever the checkout is and however it is cut."""
    text = _CHECKOUT.sub(r"/\1", message["text"])
    return hashlib.sha256(f"{message['on']} {text[:400]} {text[-400:]}".encode()).hexdigest()[:16]


def _prompt_key(sections: dict[str, list]) -> str:
    """Name a prompt by its start, its branch and the start of the reply before it, since "commit" is said often."""
    [prompt], replies = sections["NEW PROMPT"], [each.get("agent", "") for each in sections["THIS SESSION SO FAR"]]
    starts = (_CHECKOUT.sub(r"/\1", text)[:150] for text in (prompt["text"], prompt["branch"], *replies[-1:]))
    return hashlib.sha256(" ".join(starts).encode()).hexdigest()[:16]


def _digest(text: str) -> str:
    return hashlib.sha256(_CHECKOUT.sub(r"/\1", text)[:200].encode()).hexdigest()[:8]


def _positions(message: dict, quote: str) -> list[int]:
    """Return the numbers of the quote's first word and of the word after its last."""
    text = " ".join(message["text"].split())
    first = text.count(" ", 0, text.index(quote))
    return [first, first + quote.strip().count(" ") + 1]


def _quote(message: dict, positions: list[int]) -> str:
    return " ".join(message["text"].split()[slice(*positions)])


if __name__ == "__main__":
    with RecordedModel() as model:
        print("export", *(f"{name}={value}" for name, value in model.variables.items()), flush=True)
        threading.Event().wait()
