"""Turn a session's messages into entries. What our plugin and OpenCode add is of other types, and is passed over."""

import html
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from memshare.capture import commands
from memshare.capture.entry import PROGRAM, SUBAGENT, Entry, Kind, Opening
from memshare.hosts import tool_use
from memshare.hosts.lines import Json
from memshare.hosts.opencode import prompts
from memshare.hosts.opencode.store import Message
from memshare.hosts.prompts import is_look_up
from memshare.hosts.transcripts import WRONG_SHAPE, usable_path
from memshare.lenient_json import dig

STATEFUL = ("user", "assistant", "idle", "location-switched")  # The last of each says how to read the next message.
KNOWN = (*STATEFUL, "synthetic", "system", "skill", "shell", "compaction", "agent-switched", "model-switched")
_REPORT = re.compile(r'<subagent sessionID="\w+" state="completed"[^\n]*>\n(.*)\n</subagent>\Z', re.DOTALL)
_GOAL = re.compile(r"<untrusted_objective>\n(.*)\n</untrusted_objective>", re.DOTALL)


class Conversation:
    def __init__(self, family: str, folder: str, words: Callable[[Json, str], str]) -> None:
        """`family` is the first session of a line of forks. It is part of each id, so that their copies are known."""
        self._family, self._folder, self._words = family, usable_path(folder), words
        self.branch, self._via, self._is_working = "", PROGRAM, False

    def read(self, message: Message) -> list[Entry]:
        """Return the entries of the next message, or raise one of WRONG_SHAPE."""
        data, id = message.data or {}, f"{self._family}:{message.created}:{message.seq}"
        time = (dig(data, int, "time", "completed") or message.created) / 1000
        return [replace(entry, id=f"{id}:{n}", time=time) for n, entry in enumerate(self._of(message.type, data))]

    def _of(self, type: str, data: Json) -> Iterator[Entry]:
        source = dig(data, str, "metadata", "source")
        if source == "goal" and (type == "user" or dig(data, str, "description").startswith("Goal: ")):
            yield from (self._prompt(html.unescape(goal), "") for goal in _GOAL.findall(data["text"]))
        elif type == "user":
            self.branch = dig(data, dict, "metadata", "memshare").get("branch", self.branch)  # Our plugin adds this.
            yield self._prompt(self._words(data, self._folder), "" if prompts.is_typed(data) else PROGRAM)
        elif type == "synthetic" and source == "subagent":
            yield from self._report(data["text"])
        elif type == "location-switched":
            self._folder, self.branch = usable_path(data["location"]["directory"]), ""
        elif type == "idle":
            self._is_working = False
        elif type == "assistant":
            self._is_working = data.get("finish") == "tool-calls"
            for part in filter(None, data["content"]):
                if part["type"] == "text":
                    yield self._entry("assistant", part["text"])
                elif part["type"] == "tool":
                    with suppress(*WRONG_SHAPE):  # Tools vary more than messages do, and matter less.
                        yield from self._of_tool(part["name"], part["state"])

    def _prompt(self, text: str, via: str) -> Entry:
        entry, self._via = self._entry("skip", "") if is_look_up(text) else self._entry("user", text), via
        opening: Opening = None if self._is_working else "command" if entry.kind == "skip" else "prompt"
        return replace(entry, opens_turn=opening, via=via)

    def _of_tool(self, name: str, state: Json) -> Iterator[Entry]:
        arguments, details = dig(state, dict, "input"), dig(state, dict, "metadata")
        line = arguments["command"] if name == "shell" else ""
        calls: list[Json] = [{"tool": name, "input": arguments}, *dig(details, list, "toolCalls")]  # Code calls tools.
        for call in calls:
            if kind := tool_use.forgetting(call["tool"].replace(".", "_"), call.get("input"), line):
                yield self._entry(kind, "")
        if state["status"] != "completed":
            return
        if name == "shell" and "exit" in details:  # It has none if it timed out, or went into the background.
            yield from self._command(line, self._path(arguments.get("workdir") or ""), output(state), details["exit"])
        elif name in ("write", "edit", "patch"):
            paths = [each["file"] for each in details["files"]] if name == "patch" else [arguments["path"]]
            yield from (self._entry("edit", self._path(path)) for path in paths)
        elif name == "subagent":
            yield from self._report(output(state))
        elif name == "question":
            for asked, answers in zip(arguments["questions"], details["answers"], strict=True):
                yield self._entry("assistant", asked["question"])
                yield replace(self._entry("user", ", ".join(answers)), via=self._via)

    def _command(self, line: str, folder: str, printed: str, code: int) -> Iterator[Entry]:
        if folder == self._folder:
            self.branch = tool_use.branch_shown(line, printed) or self.branch
        outcome, signature = commands.result_of(line, printed, bool(code))
        entry = self._entry("command", commands.line_of(line))
        yield replace(entry, folder=folder, outcome=outcome, signature=signature)
        if not code and (number := tool_use.created_pull_request(line, printed)):
            yield self._entry("pr", number)

    def _report(self, text: str) -> Iterator[Entry]:
        return (replace(self._entry("assistant", report), via=SUBAGENT) for report in _REPORT.findall(text))

    def _path(self, path: str) -> str:
        return usable_path(os.path.normpath(os.path.join(self._folder, os.path.expanduser(path))))

    def _entry(self, kind: Kind, text: str) -> Entry:
        return Entry("", kind, text.strip(), 0, self._folder, self.branch)


def output(result: Json) -> str:
    """Return what a tool printed. OpenCode's own remarks, such as the exit code, are in further items."""
    return next((dig(item, str, "text") for item in dig(result, list, "content")), "")


def seq_of(entry: Entry) -> int:
    return int(entry.id.split(":")[2])
