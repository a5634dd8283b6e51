"""The text that Copilot puts around what a person typed, and around what a command printed."""

import re
from typing import NamedTuple

from memshare.hosts.prompts import own_words

_SKILL = re.compile(r'The user explicitly invoked the "(/[^"\s]+)" skill\.')
_MACHINE_MADE = re.compile(
    r"\s*(?:<system_notification>|<orchestrator_constraint>|You have not yet marked the task as complete"
    r'|The user (?:has requested [^\n/]* the |explicitly invoked the "|set this explicit [^\n/]* with )/'
    r"|You are now in fleet mode|I want to create an implementation plan\. Please:"
    r"|Analyze this codebase and create a \.github/)"
)
_REQUEST = re.compile(
    r"(?:\n(?:My request|User request|Additional instructions|ARGUMENTS): |with /autopilot:\n\n)"
    r"(.*?)(?:\n</skill-context>|\n\nWork autonomously toward|\Z)",
    re.DOTALL,
)
_LABEL = re.compile(r"(?:/\S+|Review:|Fleet deployed:|Autopilot objective:|(?:[^\n]*\n\n)?Researching:)(?:\s+|\Z)")
# A result ends with this line, unless hooks have added their text below it.
_EXIT = re.compile(r'<(?:shellId: (\S+) completed|exited) with exit code (-?\d+)>(?=\Z|\n\nTool ")')
_RUNNING = re.compile(r"^<command (?:started in (?:detached )?background )?with shellId: ([^\s>]+)", re.MULTILINE)


class Exit(NamedTuple):
    output: str
    shell: str
    has_failed: bool


def typed(prompt: str) -> str:
    """Return the person's words in a prompt as a hook gets it, with a skill's name. No field there tells them apart."""
    prompt = prompt.removeprefix("[[PLAN]] ")
    if not _MACHINE_MADE.match(prompt):
        return own_words(prompt)
    return " ".join(found[1] for found in (_SKILL.match(prompt), _REQUEST.search(prompt)) if found)


def arguments(label: str) -> str | None:
    """Return what was typed after a slash command, if this is how the transcript shows one."""
    return label[found.end() :] if (found := _LABEL.match(label)) else None


def exit_in(result: str) -> Exit | None:
    """Split a shell tool's result, if the command has ended."""
    found = _EXIT.search(result)
    return Exit(result[: found.start()], found[1] or "", found[2] != "0") if found else None


def running_shell(result: str) -> str:
    """Return the id of the shell in which a command goes on running. Another tool reads the rest of its result."""
    return found[1] if (found := _RUNNING.search(result)) else ""
