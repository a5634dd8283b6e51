"""Answers in the shapes that memshare asks of a language model."""

import json
import re

from tests.support.mock_api import tool


def memory(quote, text=None, type="fact", scope="project", importance=3, repeats="", conflicts=(), overrides=""):
    """`repeats`, `conflicts` and `overrides` take words of a known memory, and `answer` finds its label."""
    return {**locals(), "text": text or quote}


def answer(*memories, done="", open="", next=""):
    def reply(request):
        known = notes(request)

        def label(words):
            return words and "".join(each["label"] for each in known if words in each["text"])

        labelled = [
            {
                **each,
                "repeats": label(each["repeats"]),
                "conflicts": list(map(label, each["conflicts"])),
                "overrides": label(each["overrides"]),
            }
            for each in memories
        ]
        return [tool("StructuredOutput", memories=labelled, summary={"done": done, "open": open, "next": next})]

    return reply


def picks(*words, sure=True):
    """Choose the notes that hold these words, in answer to a request for what to recall."""

    def reply(request):
        labels = [note["label"] for each in words for note in notes(request) if each in note["text"]]
        return [tool("StructuredOutput", picks=[{"label": label, "why": "", "sure": sure} for label in labels])]

    return reply


def notes(request):
    return [json.loads(line) for line in re.findall(r'^\{"label":.*', prompt_of(request), re.MULTILINE)]


def prompt_of(request):
    content = next(message["content"] for message in request["messages"] if message["role"] == "user")
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


def new_messages(request):
    return [json.loads(line)["text"] for line in prompt_of(request).partition("NEW MESSAGES\n")[2].splitlines()]
