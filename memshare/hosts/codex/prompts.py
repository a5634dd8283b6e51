"""Tell what a person typed from what Codex and its apps send in their name."""

import re

from memshare.hosts.prompts import own_words

PLAN_APPROVAL = "Implement the plan."  # What the terminal's button sends.

# The editor extension and the desktop app put open files, selections and attachments above this heading.
_ABOVE_REQUEST = re.compile(r"\A\s*[#<].*?^## My request(?: for Codex)?:[ \t]*$", re.DOTALL | re.MULTILINE)
_MACHINE_MADE = re.compile(
    r"\s*(?:<(?:environment_context|user_instructions|user_shell_command|user_action|hook_prompt|skill|turn_aborted"
    r"|subagent_notification)[ >]|# AGENTS\.md instructions|#+ Code review guidelines:"
    r"|Generate a file named AGENTS\.md that serves as a contributor guide|An MCP app initiated this message\.)"
)
_UNATTENDED = re.compile(r"\s*<(?:heartbeat|codex_delegation|scheduled-task)[ >]")
_WITH_PLAN = re.compile(r"\s*(?:PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below[^\n]*)(.+)", re.S)
_SKILL = re.compile(r"\A\s*\[?\$([\w.:-]+)(?:\]\([^)\n]*\))?")


def typed(prompt: str) -> str:
    """Return the person's own words in a prompt: none if Codex wrote all of it."""
    if _MACHINE_MADE.match(prompt) or _WITH_PLAN.match(prompt):
        return ""
    return own_words(_ABOVE_REQUEST.sub("", prompt)).strip()


def approved_plan(prompt: str) -> str:
    """Return the plan, if the prompt is a button's request to carry it out."""
    return match[1].strip() if (match := _WITH_PLAN.match(prompt)) else ""


def is_unattended(prompt: str) -> bool:
    return bool(_UNATTENDED.match(prompt))


def with_slash(prompt: str) -> str:
    """Spell a skill at the start of a prompt, such as `$forget`, as the slash command that other agents have."""
    return _SKILL.sub(r"/\1", prompt)
