"""Read what a tool call and its result show: what the agent did, and what the user answered. No output is kept."""

import re
from collections.abc import Iterator

from memshare.capture import commands
from memshare.capture.entry import SUBAGENT
from memshare.hosts import tool_use
from memshare.hosts.claude_code import authors
from memshare.hosts.claude_code.transcript_lines import Part, texts_of
from memshare.hosts.lines import Json
from memshare.hosts.transcripts import usable_path
from memshare.lenient_json import dig

SHELL = "Bash"
# The call was refused or cancelled, so it says nothing about the command.
_NOT_RUN = re.compile(
    r"<tool_use_error>|The user doesn't want|\[Request interrupted|Permission (?:for|to) "
    r"|PreToolUse:|.*requires approval"
)
_REPORT = re.compile(r"\s*<task-notification>.*?<summary>Agent .*?<result>(.*)</result>", re.DOTALL)
_CHANNEL_REPLY = re.compile(r"mcp__[\w-]+__reply")


def of_call(call: Json) -> Iterator[Part]:
    name, arguments = call.get("name") or "", dig(call, dict, "input")
    if kind := tool_use.forgetting(name, arguments, dig(arguments, str, "command") if name == SHELL else ""):
        yield Part(kind, "")


def of_outcome(record: Json, result: Json) -> Iterator[Part]:
    """Yield what the result shows by itself: an approval, answers, the reason for a refusal, or an edited path."""
    text, details, via = _text_of(result), dig(record, dict, "toolUseResult"), authors.at_entry_point(record)
    if result.get("is_error"):
        is_refusal = text.startswith("The user doesn't want to proceed")
        in_text = text.partition("the user said:\n")[2].partition("\n\nNote: The user's next")[0] if is_refusal else ""
        if reason := dig(record, str, "userFeedback") or in_text:
            yield Part("user", reason, via)
    elif details.get("plan") and text.startswith("User has approved"):
        yield Part("plan", details["plan"])
    elif "questions" in details and "answers" in details:
        for question, answer in details["answers"].items():
            note = dig(details, str, "annotations", question, "notes")
            yield Part("assistant", question)
            yield Part("user", f"{', '.join(answer) if isinstance(answer, list) else answer}\n{note}".strip(), via)
    elif "structuredPatch" in details or "notebook_path" in details:
        yield Part("edit", usable_path(details.get("filePath") or details["notebook_path"]))


def of_result(record: Json, call: Json, result: Json) -> Iterator[Part]:
    """Yield what the result shows together with its call."""
    tool, arguments, details = call["name"], call["input"], dig(record, dict, "toolUseResult")
    if tool == SHELL:
        parts = _command(arguments["command"], _text_of(result), bool(result.get("is_error")), details)
        yield from (part._replace(folder=dig(call, str, "cwd")) for part in parts)
    elif result.get("is_error"):
        return
    elif tool in ("Agent", "Task"):
        is_running = details.get("isAsync") or arguments.get("run_in_background")
        if not is_running and details.get("status", "completed") == "completed":
            texts = texts_of(details.get("content") or result.get("content") or "")
            yield Part("assistant", "\n\n".join(text for text in texts if not text.startswith("agentId: ")), SUBAGENT)
    elif tool == "TaskOutput" and details["task"]["task_type"] == "local_agent":
        yield Part("assistant", details["task"]["result"], SUBAGENT)
    elif _CHANNEL_REPLY.fullmatch(tool) and "chat_id" in arguments:  # All that the sender sees of the answer.
        yield Part("assistant", arguments["text"])
    elif tool == "TodoWrite":
        tasks = (tool_use.task_line(each.get("status", ""), "", each["content"]) for each in arguments["todos"])
        yield Part("tasks", "\n".join(tasks))
    elif tool == "TaskCreate":
        yield Part("tasks", tool_use.task_line("", details["task"]["id"], arguments["subject"]))
    elif tool == "TaskUpdate" and "status" in arguments:
        yield Part("tasks", tool_use.task_line(arguments["status"], arguments["taskId"], arguments.get("subject", "")))


def reports(texts: list[str]) -> list[Part]:
    """Return the reports of background subagents in the client's notices."""
    return [Part("assistant", found[1], SUBAGENT) for text in texts if (found := _REPORT.match(text))]


def _command(line: str, output: str, is_error: bool, details: Json) -> Iterator[Part]:
    if (is_error and _NOT_RUN.match(output)) or details.get("interrupted"):
        return
    outcome, signature = commands.result_of(line, output, is_error)
    yield Part("command", commands.line_of(line), outcome=outcome, signature=signature)
    if not is_error and (number := tool_use.created_pull_request(line, output)):
        yield Part("pr", number)


def _text_of(result: Json) -> str:
    return "\n".join(texts_of(result.get("content") or ""))
