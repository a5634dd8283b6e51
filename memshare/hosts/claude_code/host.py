import json
from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType

from memshare.home import Home
from memshare.hook.transport import Request
from memshare.hosts import prompts, transcripts
from memshare.hosts.base import Check, Event, Host, PolicyMaker, Reader, json_reply, text_field
from memshare.hosts.claude_code import accounts, actions, channels, checks, transcript_lines
from memshare.settings import Settings
from memshare.storage import Storage
from memshare.store import cursors
from memshare.store.database import Database
from memshare.store.memories import BY_AUTO_MEMORY

_TAKE_PLAIN_TEXT = ("start", "prompt")


class ClaudeCode(Host):
    name, title = transcript_lines.AGENT, "Claude Code"
    mirrors = MappingProxyType({BY_AUTO_MEMORY: "Change that with /memory."})

    def parse(self, request: Request, home: Home) -> Event:
        fields = json.loads(request.payload.decode(errors="replace"))
        text = partial(text_field, fields)
        prompt, is_owner = text("prompt"), True
        if relayed := channels.parse(prompt):
            folder, settings = accounts.folder_in(request.variables), Settings.load(home.config, request.variables)
            prompt, is_owner = relayed.text, channels.is_private(relayed, text("transcript_path"), folder, settings)
        has_run = text("tool_name") == actions.SHELL and not fields.get("is_interrupt")
        return Event(
            request.name,
            text("session_id"),
            folder=request.folder or text("cwd"),
            current_folder=text("cwd"),  # It follows the shell's `cd`.
            transcript=text("transcript_path"),
            text=text("error") or prompts.without_wrapper(prompt),
            command=text_field(fields["tool_input"], "command") if has_run else "",
            subagent=text("agent_id"),
            source=text("source"),
            idle_seconds=float(fields.get("seconds_since_last_response") or 0),
            is_saved="unsaved" not in request.fields,
            is_owner=is_owner,
        )

    def reply(self, event: Event, block: str, notices: Sequence[str]) -> bytes:
        if not notices and event.kind in _TAKE_PLAIN_TEXT:
            return block.encode()
        return json_reply(event, block, notices, "PostToolUseFailure")

    def reader(self, storage: Storage, policy: PolicyMaker) -> Reader:
        from memshare.hosts.claude_code.reader import TranscriptReader  # Commands have no use for its imports.

        return TranscriptReader(storage, policy)

    def checks(self) -> Mapping[str, Check]:
        return {"hooks": checks.hooks, "recall": checks.recall, "tools": checks.tools}

    def searched_text(self, prompt: str) -> str:
        return "" if transcript_lines.is_machine_made(prompt) or prompts.our_command(prompt) else prompt

    def count_unread(self, home: Home, database: Database) -> int:
        own = (path for path in cursors.registered(database) if not transcripts.is_rollout(path))
        return sum(transcripts.has_unread(database, path) for path in own)
