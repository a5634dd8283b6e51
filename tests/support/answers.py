"""Answers in the shape that the distiller asks of a language model."""

import json
import re

from tests.support.mock_api import tool


def memory(quote, text=None, type="fact", scope="project", importance=3, repeats="", conflicts=(), overrides=""):
    """`repeats`, `conflicts` and `overrides` take words of a known memory, and `answer` finds its label."""
    return {**locals(), "text": text or quote}


def answer(*memories, done="", open="", next=""):
    def reply(request):
        known = [json.loads(line) for line in re.findall(r'^\{"label":.*', prompt_of(request), re.MULTILINE)]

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


def prompt_of(request):
    content = next(message["content"] for message in request["messages"] if message["role"] == "user")
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


def new_messages(request):
    return [json.loads(line)["text"] for line in prompt_of(request).partition("NEW MESSAGES\n")[2].splitlines()]
