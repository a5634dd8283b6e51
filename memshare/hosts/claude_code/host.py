import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook.transport import Request
from memshare.hook.variables import CONFIG_FOLDER
from memshare.hosts import prompts
from memshare.hosts.base import DefaultHost, Event, PolicyMaker, Reader, json_reply, text_field
from memshare.hosts.claude_code import actions, authors, channels, transcript_lines
from memshare.lenient_json import dig, object_in
from memshare.settings import Settings
from memshare.storage import Storage
from memshare.store.database import INSTALLED, Database
from memshare.store.memories import BY_AUTO_MEMORY

if TYPE_CHECKING:
    from memshare.hosts.installer.setup import Setup

_TAKE_PLAIN_TEXT = ("start", "prompt")


class ClaudeCode(DefaultHost):
    name, title, mcp_client = transcript_lines.AGENT, "Claude Code", "claude-code"
    resumes = "claude --resume"
    mirrors = MappingProxyType({BY_AUTO_MEMORY: "Change that with /memory."})

    def parse(self, request: Request, home: Home) -> Event:
        fields = json.loads(request.payload.decode(errors="replace"))
        text = partial(text_field, fields)
        prompt, is_owner = text("prompt"), True
        if relayed := channels.parse(prompt):
            folder, settings = request.variables.get(CONFIG_FOLDER, ""), Settings.load(home.config, request.variables)
            prompt, is_owner = relayed.text, channels.is_private(relayed, text("transcript_path"), folder, settings)
        has_run = text("tool_name") == actions.SHELL and not fields.get("is_interrupt")
        return Event(
            request.name,
            text("session_id"),
            folder=request.folder or text("cwd"),
            current_folder=text("cwd"),  # It follows the shell's `cd`.
            transcript=text("transcript_path"),
            text=text("error") or prompts.own_words(prompt),
            command=text_field(fields["tool_input"], "command") if has_run else "",
            subagent=text("agent_id"),
            source=text("source"),
            idle_seconds=float(fields.get("seconds_since_last_response") or 0),
            is_saved="unsaved" not in request.fields and not prompts.is_look_up(prompt),
            is_owner=is_owner,
        )

    def reply(self, event: Event, block: str, notices: Sequence[str]) -> bytes:
        if not notices and event.kind in _TAKE_PLAIN_TEXT:
            return block.encode()
        return json_reply(event, block, notices, "PostToolUseFailure")

    def reader(self, storage: Storage, policy: PolicyMaker) -> Reader:
        from memshare.hosts.claude_code.reader import TranscriptReader

        return TranscriptReader(self, storage, policy)

    def setup(self, home: Home, options: Mapping[str, Any] | None = None) -> "Setup":
        from memshare.hosts.claude_code.setup import ClaudeCodeSetup

        return ClaudeCodeSetup(self, home, options)

    def searched_text(self, prompt: str) -> str:
        return "" if authors.is_clients_wording(prompt) or prompts.our_command(prompt) else prompt

    def is_connected(self, home: Home) -> bool:
        with suppress(MemshareError, OSError, sqlite3.Error):
            return home.database.exists() and bool(Database(home).get(INSTALLED))
        return False

    def notices(self, home: Home, event: Event) -> list[str]:
        from memshare.hosts.claude_code import settings_file
        from memshare.hosts.installer import steps

        paths = [
            Path(event.transcript).parent.parent.parent / "settings.json",
            settings_file.local_file(Path(event.folder)),
        ]
        with suppress(MemshareError, OSError):  # The client itself reports a broken file.
            installed = steps.present([settings_file.hooks_in(path, home) for path in paths])
            if installed and all(faults := [steps.fault([each]) for each in installed]):
                scope = "" if installed[0].path == paths[0] else " --scope project"
                return [f"memshare: {faults[0]} Run `{self.command}{scope}`."]
        return []

    def switch_status_line(self, home: Home, is_on: bool) -> list[str]:
        from memshare.hosts.claude_code import status_line

        return status_line.switch(home, is_on)

    def parse_status_line(self, payload: bytes) -> Event:
        fields = object_in(payload)
        keys = ["session_id"], ["workspace", "project_dir"], ["cwd"]
        session, folder, current = (dig(fields, str, *each).replace("\0", "") for each in keys)
        return Event("", session, folder or current, current)


HOST = ClaudeCode()
