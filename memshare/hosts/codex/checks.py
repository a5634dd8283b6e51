"""`doctor`'s check of the link to Codex."""

import os
from pathlib import Path

from memshare.client import Client
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook import variables
from memshare.hosts.claude_code import accounts
from memshare.hosts.codex import connection, trust
from memshare.hosts.codex.config import HOOKS, Config, Hooks
from memshare.hosts.codex.connection import Connection
from memshare.hosts.hook_file import is_answered, missing_program
from memshare.lenient_json import dig
from memshare.privacy.policy import Account
from memshare.settings import Settings

HOW_TO_TRUST = "Start `codex` and approve them when it asks, or with /hooks. `codex exec` skips them without a word."
_RECONNECT = "Run `memshare connect codex`."


def link(home: Home, _client: Client) -> str:
    if not (known := connection.read(home)):
        if connection.file_of(home).exists():
            raise MemshareError(f"{connection.file_of(home)} is damaged. {_RECONNECT}")
        return "not connected"
    folder = Path(known.folder)
    _check_files(hooks := Hooks(folder), Config(folder))
    [command] = hooks.our_commands("UserPromptSubmit")
    if not variables.is_disabled(dict(os.environ)) and not is_answered(command, os.environ, transcript_path=os.devnull):
        raise MemshareError(f"Codex's prompt hook got no answer. If nothing above failed, see {home.log}.")
    if waiting := trust.waiting(folder):
        raise MemshareError(
            f"Codex does not run the hooks for {', '.join(waiting)} until you trust them. {HOW_TO_TRUST}"
        )
    return f"{folder}; the hooks are trusted{_note_on_distilling(home, known)}"


def _check_files(hooks: Hooks, config: Config) -> None:
    for event in HOOKS.arguments:
        if len(commands := hooks.our_commands(event)) != 1:
            raise MemshareError(f"{hooks.path} has {len(commands) or 'no'} hooks of ours for {event}. {_RECONNECT}")
        if gone := missing_program(commands[0]):
            raise MemshareError(f"Codex's {event} hook runs {gone}, which is gone. {_RECONNECT}")
    if unknown := sorted(hooks.content.keys() - {"hooks", "description"}):
        raise MemshareError(f'Codex ignores all of {hooks.path}, since it does not know "{unknown[0]}". Remove that.')
    if dig(config.content, dict, "features").get("hooks") is False:
        raise MemshareError(f"features.hooks is false in {config.path}, so Codex runs no hooks. Remove it.")
    if (program := config.our_program()) and not Path(program).exists():
        raise MemshareError(f"The MCP server in {config.path} runs {program}, which is gone. {_RECONNECT}")


def _note_on_distilling(home: Home, known: Connection) -> str:
    """Say so if the language model is a Claude login that the user has not agreed to for Codex."""
    if Settings.current(home).llm in ("none", "openai"):
        return ""
    if known.account and not accounts.obstacle(Account.decode(known.account)):
        return ""
    return ". Rules distil its conversations until `memshare connect codex` names the Claude login that you now use."
