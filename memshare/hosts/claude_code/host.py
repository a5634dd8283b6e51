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
from memshare.hook import hook_client
from memshare.hook.transport import Request
from memshare.hosts import prompts
from memshare.hosts.base import DefaultHost, Event, PolicyMaker, Reader, json_reply, text_field
from memshare.hosts.claude_code import accounts, actions, authors, channels, transcript_lines
from memshare.hosts.claude_code.transcript_lines import config_folder_of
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
        session, relayed = text("session_id"), channels.parse(text("prompt"))
        prompt, is_owner = relayed.text if relayed else text("prompt"), True
        if relayed:
            folder, settings = config_folder_of(text("transcript_path")), Settings.load(home.config, request.variables)
            is_owner = channels.is_private(relayed, folder, request.fields, settings)
        if request.name in ("prompt", "choose") and (relayed or not authors.is_clients_wording(prompt)):
            channels.note_speaker(home, [session, request.fields.get("process", "")], text("prompt_id"), is_owner)
        if not (is_owner := is_owner and not channels.has_outsider(home, [session])) and request.name == "start":
            hook_client.owe_briefing(str(home.root), session, text("source"))
        has_run = text("tool_name") == actions.SHELL and not fields.get("is_interrupt")
        return Event(
            request.name,
            session,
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

    def check_access(self, home: Home, request: Request) -> None:
        # An MCP server is not told of the new session after /clear, but stays in the same process of the client.
        if channels.has_outsider(home, [request.session, request.fields.get("process", "")]):
            raise MemshareError("memshare's tools work only for the owner, at the terminal or in a direct chat.")

    def notices(self, home: Home, event: Event) -> list[str]:
        from memshare.hosts.claude_code import settings_file
        from memshare.hosts.installer import steps

        paths = [
            config_folder_of(event.transcript) / "settings.json",
            settings_file.local_file(Path(event.folder)),
        ]
        with suppress(MemshareError, OSError):  # The client itself reports a broken file.
            installed = steps.present([settings_file.hooks_in(path, home) for path in paths])
            if installed and all(faults := [steps.fault([each]) for each in installed]):
                scope = "" if installed[0].path == paths[0] else " --scope project"
                return [f"memshare: {faults[0]} Run `{self.command}{scope}`."]
        return []

    def peek_at_account(self, transcript: Path, config_folder: str) -> tuple[str, set[str]]:
        return accounts.config_folder(transcript, config_folder), accounts.traces_at_start(transcript)

    def switch_status_line(self, home: Home, is_on: bool) -> list[str]:
        from memshare.hosts.claude_code import status_line

        return status_line.switch(home, is_on)

    def parse_status_line(self, payload: bytes) -> Event:
        fields = object_in(payload)
        keys = ["session_id"], ["workspace", "project_dir"], ["cwd"]
        session, folder, current = (dig(fields, str, *each).replace("\0", "") for each in keys)
        return Event("", session, folder or current, current)


HOST = ClaudeCode()
