"""Claude Code's settings files, and our hooks in them."""

import os
from pathlib import Path

from memshare import files
from memshare.home import Home
from memshare.hosts.installer.hooks import Hook, Hooks

HOOKS = (
    Hook("UserPromptSubmit", "prompt"),
    Hook("UserPromptSubmit", "choose", timeout=70, is_async=True),
    Hook("Stop", "stop"),
    Hook("SessionStart", "session-start"),
    Hook("SessionEnd", "session-end"),
    Hook("PostToolUseFailure", "tool-failure", matcher="Bash"),
    Hook("SubagentStart", "subagent-start"),
)
EVENTS = tuple(dict.fromkeys(hook.event for hook in HOOKS))


def hooks_in(path: Path, home: Home) -> Hooks:
    return Hooks(path=path, home=home, hooks=HOOKS)


def config_folder() -> Path:
    return files.from_variable("CLAUDE_CONFIG_DIR", os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")


def user_file() -> Path:
    return config_folder() / "settings.json"


def local_file(project: Path) -> Path:
    """Return the project's file that is not meant to be committed, as our commands hold this machine's paths."""
    return project / ".claude" / "settings.local.json"
