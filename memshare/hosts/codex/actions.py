"""Read what the agent did from a rollout: its commands, edits and tasks, its questions, and subagents' reports.

Newer rollouts have an item for each. Older ones may have only the model's call and, lines later, its output. Where
there are both, they get the same key.
"""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

import orjson

from memshare.capture import commands
from memshare.capture.entry import SUBAGENT, Kind
from memshare.hosts import tool_use
from memshare.hosts.lines import Json

_SHELL_TOOLS = ("exec_command", "shell_command", "shell", "container.exec")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_STILL_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_PATCHED = re.compile(r"^[AMD] (.+)$", re.MULTILINE)
_NOTIFICATION = re.compile(r"<subagent_notification>(.*)</subagent_notification>", re.DOTALL)
_FINAL_ANSWER = re.compile(r"Message Type: FINAL_ANSWER\n.*?^Payload:\n(.*)", re.DOTALL | re.MULTILINE)


class Action(NamedTuple):
    key: str  # Names it within its turn.
    kind: Kind
    text: str
    folder: str = ""
    via: str = ""
    outcome: str = ""
    signature: str = ""
    branch: str = ""  # The one that a command's output shows to be checked out.


class _Call(NamedTuple):
    id: str
    tool: str
    arguments: Json
    output: str = ""  # So far, if the command is still running.


def of_item(item: Json, folder: str) -> Iterator[Action]:
    """Yield the actions in a completed item, or in the event that older rollouts have in its place."""
    kind, call = item["type"], item.get("call_id") or item.get("id", "")
    if kind in ("CommandExecution", "exec_command_end"):
        if item.get("source") != "user_shell" and item.get("status") != "declined" and "exit_code" in item:
            place = unquote(item["cwd"].removeprefix("file://")) if item["cwd"].startswith("file:") else item["cwd"]
            output = item.get("aggregated_output") or ""
            yield from _command(call, _line(item["command"]), place, output, item["exit_code"])
    elif kind in ("FileChange", "patch_apply_end") and (item.get("success") or item.get("status") == "completed"):
        yield from _edits(call, [change.get("move_path") or path for path, change in item["changes"].items()], folder)
    elif kind in ("McpToolCall", "mcp_tool_call_end"):
        invocation = item.get("invocation", item)
        yield from _forgetting(call, f"{invocation['server']}__{invocation['tool']}", invocation.get("arguments"))


class Calls:
    """Pairs the model's calls with their outputs."""

    def __init__(self) -> None:
        self._waiting: dict[str, _Call] = {}
        self._running: dict[str, _Call] = {}  # By the number of their terminal.

    def read(self, item: Json, folder: str) -> Iterator[Action]:
        """Yield the actions in the payload of a `response_item` line."""
        if item["type"] in ("function_call", "custom_tool_call"):
            arguments = orjson.loads(item.get("arguments") or "{}")
            self._waiting[item["call_id"]] = _Call(item["call_id"], item["name"], arguments)
            server = (item.get("namespace") or "").removesuffix("__")
            yield from _forgetting(item["call_id"], f"{server}__{item['name']}" if server else item["name"], arguments)
        elif item["type"] in ("function_call_output", "custom_tool_call_output"):
            if (call := self._waiting.pop(item["call_id"], None)) and isinstance(item["output"], str):
                yield from self._of_output(call, item["output"], folder)
        elif item["type"] == "agent_message":
            if found := _FINAL_ANSWER.match(text_of(item["content"])):
                yield _report(item["author"], found[1])
        elif item.get("role") == "user" and (found := _NOTIFICATION.match(text_of(item["content"]))):
            notice = orjson.loads(found[1])
            yield from _reports({notice.get("agent_path") or notice["agent_id"]: notice["status"]})

    def _of_output(self, call: _Call, output: str, folder: str) -> Iterator[Action]:
        if call.tool == "write_stdin":
            if started := self._running.pop(str(call.arguments["session_id"]), None):
                yield from self._of_shell(started, output, folder)
        elif call.tool in _SHELL_TOOLS:
            yield from self._of_shell(call, output, folder)
        elif call.tool == "apply_patch" and (printed := _result(output)[1]).startswith("Success."):
            yield from _edits(call.id, _PATCHED.findall(printed), folder)
        elif call.tool == "update_plan":
            tasks = [tool_use.task_line(step["status"], "", step["step"]) for step in call.arguments["plan"]]
            yield Action(call.id, "tasks", "\n".join(tasks))
        elif call.tool in ("wait", "wait_agent"):
            yield from _reports(orjson.loads(output)["status"])
        elif call.tool == "request_user_input":
            answers = orjson.loads(output)["answers"]
            asked = {each["id"]: each["question"] for each in call.arguments["questions"]}
            for number, (id, each) in enumerate(answers.items()):
                yield Action(f"{call.id}:question{number}", "assistant", asked[id])
                said = ", ".join(answer.removeprefix("user_note: ") for answer in each["answers"])
                yield Action(f"{call.id}{number or ''}", "user", said)

    def _of_shell(self, call: _Call, output: str, folder: str) -> Iterator[Action]:
        code, printed = _result(output)
        if code is not None:
            line = _line(call.arguments.get("cmd") or call.arguments["command"])
            place = os.path.join(folder, call.arguments.get("workdir") or "")
            yield from _command(call.id, line, os.path.normpath(place), call.output + printed, code)
        elif terminal := _STILL_RUNNING.search(output):
            self._running[terminal[1]] = call._replace(output=call.output + printed)


def text_of(content: list[Json]) -> str:
    return "\n".join(block["text"] for block in content if "text" in block)


def _result(output: str) -> tuple[int | None, str]:
    """Split a tool's output into its exit code, if it has ended, and what it printed."""
    if output.startswith("{"):
        fields = orjson.loads(output)
        return fields["metadata"]["exit_code"], fields["output"]
    header, _, printed = output.partition("\nOutput:\n")
    code = _EXIT_CODE.search(header)
    return int(code[1]) if code else None, printed


def _line(command: str | list[str]) -> str:
    """Return a command as it would be typed, without the shell that Codex runs it in."""
    if isinstance(command, str):
        return command
    return command[2] if len(command) == 3 and command[1] in ("-c", "-lc") else shlex.join(command)


def _command(call: str, line: str, folder: str, output: str, exit_code: int) -> Iterator[Action]:
    yield from _forgetting(call, command=line)
    outcome, signature = commands.result_of(line, output, bool(exit_code))
    branch = tool_use.branch_shown(line, output)
    yield Action(call, "command", commands.line_of(line), folder, outcome=outcome, signature=signature, branch=branch)
    if not exit_code and (number := tool_use.created_pull_request(line, output)):
        yield Action(f"{call}:pr", "pr", number)


def _forgetting(call: str, tool: str = "", arguments: object = None, command: str = "") -> Iterator[Action]:
    if kind := tool_use.forgetting(tool, arguments, command):
        yield Action(f"{call}:forget", kind, "")


def _edits(call: str, paths: list[str], folder: str) -> Iterator[Action]:
    absolute = sorted(os.path.normpath(os.path.join(folder, path)) for path in paths)
    return (Action(f"{call}:edit{number}", "edit", path) for number, path in enumerate(absolute))


def _reports(statuses: Mapping[str, Any]) -> Iterator[Action]:
    for agent, status in statuses.items():
        if isinstance(status, dict) and status.get("completed"):
            yield _report(agent, status["completed"])


def _report(agent: str, text: str) -> Action:
    """Return a subagent's report. It gets the same key as the result of waiting for it and as a notification."""
    return Action(hashlib.sha256(f"{agent} {len(text)}".encode()).hexdigest()[:12], "assistant", text, via=SUBAGENT)
