"""Turn the lines of a transcript, which Copilot calls events, into entries.

Only known types are read. Among the others are copies of the conversation that hold our own blocks.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memshare.capture import commands
from memshare.capture.entry import AGENT, PROGRAM, SUBAGENT, Entry, Kind, Opening
from memshare.hook import layout
from memshare.hosts import prompts, tool_use
from memshare.hosts.copilot import hook_files, wording
from memshare.hosts.lines import Json
from memshare.hosts.transcripts import WRONG_SHAPE, Parser, parse_time, usable_path
from memshare.lenient_json import dig
from memshare.privacy.policy import is_off_prompt

_TERMINAL = "github/cli"  # Any other client is an app that drives Copilot.
_UNATTENDED = "You are running in non-interactive mode"  # The system prompt's start is the only trace of `copilot -p`.
_TYPED = ("", "user", "autopilot-objective")  # The sources of a prompt that a person may have typed.
_HUMAN = "human_response"
_OF_RUN = "run"  # As an entry's `via`, it stands for whoever writes the prompts in this run of the client.
_WORKSPACE_FOLDER = re.compile(r"^cwd: (['\"]?)(.+)\1$", re.MULTILINE)
_STARTS = ("session.start", "session.resume")
_ENDS_WAIT = ("system.message", "assistant.", "session.resume", "session.shutdown")


class EventParser(Parser):
    """An entry's id starts with its line's, which a fork keeps. Its session is the one in which it was first said."""

    record_start, needs_every_line = b'{"type":"', True

    def __init__(self, path: Path, expected: Iterable[str] = ()) -> None:
        self.session = self._origin = layout.file_name(path.parent.name)
        self.missing = set(expected)  # The ids of the lines that have not come yet.
        self.time = 0.0  # Of the last line.
        self._path = path
        self._id = self._cwd = self._root = self._branch = self._remote = ""
        self._via = ""  # What _OF_RUN stands for. The system prompt tells, and it comes after a run's first prompt.
        self._is_waiting = False
        self._held: list[Entry] = []
        self._submitted = ""  # The last prompt that hooks were given.
        self._from_hooks: set[str] = set()  # The prompts that hooks send.
        self._calls: dict[str, Json] = {}  # Those that have no result yet.
        self._running: dict[str, str] = {}  # Commands, by their shell's id.

    def read(self, record: Json, offset: int) -> list[Entry]:
        self._id, self.time, kind = str(record["id"]), parse_time(record["timestamp"]), record["type"]
        self.missing.discard(self._id)
        data = dig(record, dict, "data")
        if record.get("agentId") or data.get("parentToolCallId"):
            return list(self._of_subagent(kind, data))
        if kind.endswith(".message") and not self.folder:
            self._settle_folder()
        self._held += self._entries(kind, data)
        if self._is_waiting and not kind.startswith(_ENDS_WAIT):
            return []
        entries, self._held, self._is_waiting = self._held, [], kind in _STARTS
        return [replace(entry, via=self._via) if entry.via == _OF_RUN else entry for entry in entries]

    def _entries(self, kind: str, data: Json) -> Iterator[Entry]:
        match kind:
            case "session.start" | "session.resume":
                self._move(dig(data, dict, "context"))
                self.is_done = "detachedFromSpawningParentSessionId" in data  # Copilot's own memory agent.
            case "session.context_changed":
                self._move(data)
            case "system.message":
                client = dig(data, str, "metadata", "variables", "gitCommitTrailer", "clientName") or _TERMINAL
                is_program = client != _TERMINAL or _UNATTENDED in dig(data, str, "content")[:500]
                self._via = PROGRAM if is_program else "" if self._is_waiting else self._via
            case "hook.start" if data.get("hookType") == "userPromptSubmitted":
                if not dig(data, str, "input", "parentAgentId"):
                    self._origin, self._submitted = (dig(data, str, "input", key) for key in ("sessionId", "prompt"))
            case "hook.end" if dig(data, str, "output", "decision") == "block":
                self._from_hooks.add(dig(data, str, "output", "reason").strip())
            case "user.message":
                yield from self._prompt(data)
            case "assistant.message" if data["content"]:
                yield self._entry("assistant", data["content"])
            case "session.task_complete" if data.get("summary"):  # In autopilot, this stands for the last reply.
                yield self._entry("assistant", data["summary"])
            case "human_response.recorded":
                yield from self._response(data["response"], "" if data["actor"] == _HUMAN else PROGRAM)
            case "permission.completed" if feedback := dig(data, str, "result", "feedback"):
                yield self._entry("user", feedback, "" if data.get("decisionSource") == _HUMAN else PROGRAM)
            case "tool.execution_start" | "tool.execution_complete":
                yield from self._of_tool(kind, data, is_own=True)

    def _of_subagent(self, kind: str, data: Json) -> Iterator[Entry]:
        """Yield a subagent's report and edits. Several run at once, so the order of their commands proves nothing."""
        if kind == "assistant.message" and data["content"] and not data.get("toolRequests"):
            yield self._entry("assistant", data["content"], SUBAGENT)
        elif kind in ("tool.execution_start", "tool.execution_complete"):
            yield from self._of_tool(kind, data, is_own=False)

    def _move(self, context: Json) -> None:
        self._cwd = usable_path(context.get("cwd") or self._cwd)
        self._root, self._branch = usable_path(dig(context, str, "gitRoot")), dig(context, str, "branch")
        repository = dig(context, str, "repository") if context.get("hostType") == "github" else ""
        self._remote = repository and f"https://{context.get('repositoryHost', 'github.com')}/{repository}"

    def _settle_folder(self) -> None:
        """Take the folder of the first prompt for the session's, since the user can change it until then."""
        self.folder = self._cwd = self._cwd or _workspace_folder(self._path)
        self.remote = self._remote
        # A hook can type a session's first prompts, and nothing in their lines says so.
        home = self._path.parent.parent.parent
        starts = hook_files.handlers(("sessionStart", "SessionStart"), home, self._root or self._cwd)
        self._from_hooks |= {dig(handler, str, "prompt").strip() for _, handler in starts}

    def _prompt(self, data: Json) -> Iterator[Entry]:
        text, source = data["content"].strip(), data.get("source") or ""
        if not text or text in self._from_hooks or data.get("isAutopilotContinuation"):
            return
        if source.startswith("agent-"):
            yield self._entry("assistant", text, AGENT)
        if source not in _TYPED and not source.startswith("schedule-"):
            return
        via = PROGRAM if source not in _TYPED else "" if source == "user" else _OF_RUN
        opening: Opening = None if data.get("delivery") == "steering" and not is_off_prompt(text) else "prompt"
        if prompts.is_look_up(text):
            yield replace(self._entry("skip", ""), opens_turn="command")
            return
        if text not in (data.get("transformedContent") or text) and text != self._submitted.strip():
            # The model was sent something else, so this is Copilot's label for a command.
            typed = wording.arguments(text)
            text, via = (text, PROGRAM) if typed is None else (typed, via)
        yield replace(self._entry("user", wording.typed(text), via), opens_turn=opening)

    def _response(self, response: Json, via: str) -> Iterator[Entry]:
        """Yield the agent's question or plan, and the answer to it."""
        if response["responseKind"] == "exit_plan_mode":
            kind: Kind = "plan" if response["approved"] and not via else "assistant"
            yield self._entry(kind, response.get("planContent") or response["summary"], key=":plan")
            answers = [response.get("feedback", "")]
        else:
            yield self._entry("assistant", response.get("message") or response["question"], key=":question")
            answers = list(response["content"].values()) if "content" in response else [response["answer"]]
        said = [str(each) for answer in answers for each in (answer if isinstance(answer, list) else [answer])]
        yield self._entry("user", ", ".join(said), via)

    def _of_tool(self, kind: str, data: Json, is_own: bool) -> Iterator[Entry]:
        with suppress(*WRONG_SHAPE):  # Tools' inputs and results vary more than messages do, and matter less.
            if kind == "tool.execution_start":
                self._calls[data["toolCallId"]] = data
                command = dig(data, str, "arguments", "command") if data["toolName"] == "bash" else ""
                if mark := tool_use.forgetting(data["toolName"], data.get("arguments"), command):
                    yield self._entry(mark, "")
                return
            call = self._calls.pop(data["toolCallId"])  # There is none for a command that the user typed.
            paths = [edit["path"] for edit in dig(data, list, "fileEdits")]
            if not paths and data["success"] and call["toolName"] in ("create", "edit"):  # In older releases.
                paths = [call["arguments"]["path"]]
            for number, path in enumerate(paths):
                yield self._entry("edit", usable_path(os.path.join(self._cwd, path)), key=f":edit{number}")
            if is_own and call["toolName"] in ("bash", "read_bash"):
                yield from self._command(call["arguments"], data["result"]["content"])

    def _command(self, arguments: Json, result: str) -> Iterator[Entry]:
        if not (ended := wording.exit_in(result)):
            if "command" in arguments:
                self._running[wording.running_shell(result)] = arguments["command"]
            return
        line = arguments.get("command") or self._running.pop(str(arguments["shellId"]))
        self._branch = tool_use.branch_shown(line, ended.output) or self._branch  # Copilot notes it only between turns.
        outcome, signature = commands.result_of(line, ended.output, ended.has_failed)
        yield replace(self._entry("command", commands.line_of(line)), outcome=outcome, signature=signature)
        if not ended.has_failed and (number := tool_use.created_pull_request(line, ended.output)):
            yield self._entry("pr", number, key=":pr")

    def _entry(self, kind: Kind, text: str, via: str = "", key: str = "") -> Entry:
        return Entry(self._id + key, kind, text.strip(), self.time, self._cwd, self._branch, self._origin, via=via)


def _workspace_folder(transcript: Path) -> str:
    """Return the session's last folder, for a transcript that has lost its first line."""
    with suppress(OSError, ValueError):
        if found := _WORKSPACE_FOLDER.search(transcript.with_name("workspace.yaml").read_text("utf-8")):
            return usable_path(found[2])
    return ""
