import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memshare.home import Home
from memshare.hook.transport import Request
from memshare.hosts.base import Event, Host, PolicyMaker, Reader, json_reply, text_field
from memshare.hosts.codex import hook, prompts, rollout
from memshare.hosts.codex.thread import AGENT
from memshare.hosts.prompts import is_look_up, our_command
from memshare.storage import Storage

if TYPE_CHECKING:
    from memshare.hosts.installer.setup import Setup


class Codex(Host):
    name, title, mcp_client = AGENT, "Codex", "codex-mcp-client"
    resumes = "codex resume"
    most_bytes = 10_000  # Of a longer text, the model gets the two ends and the path of a file.

    def parse(self, request: Request, home: Home) -> Event:
        fields = json.loads(request.payload.decode(errors="replace"))
        text = partial(text_field, fields)
        session, transcript = text("session_id"), text("transcript_path")
        meta = rollout.first_line(Path(transcript))
        is_own = meta.get("id", session) == session  # A subagent's events, and /review's, name the parent's session.
        is_failure = request.name == "failure"
        return Event(
            request.name,
            session,
            folder=text_field(meta, "cwd") or text("cwd"),
            current_folder=text("cwd"),  # A thread can be resumed in another folder.
            transcript=transcript if is_own else "",
            text=text("tool_response") if is_failure else prompts.typed(text("prompt")),
            command=text_field(fields["tool_input"], "command") if is_failure else "",
            subagent=text("agent_id") or ("" if is_own else text_field(meta, "id")),
            source=text("source"),
            parent=text_field(meta, "forked_from_id"),
            is_saved=not is_look_up(prompts.with_slash(text("prompt"))),
            is_owner=is_own or request.name != "prompt",  # Codex writes the prompts of the others.
        )

    def reply(self, event: Event, block: str, notices: Sequence[str]) -> bytes:
        return json_reply(event, block, notices, "PostToolUse")

    def reader(self, storage: Storage, policy: PolicyMaker) -> Reader:
        from memshare.hosts.codex.reader import RolloutReader

        return RolloutReader(self, storage, policy)

    def setup(self, home: Home, options: Mapping[str, Any] | None = None) -> "Setup":
        from memshare.hosts.codex.setup import CodexSetup

        return CodexSetup(self, home, options)

    def owns(self, transcript: Path) -> bool:
        return hook.is_rollout(str(transcript))

    def searched_text(self, prompt: str) -> str:
        return "" if our_command(prompts.with_slash(prompt)) else prompt


HOST = Codex()
