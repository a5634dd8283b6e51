"""A session of each agent, as its transcript and its hooks' processes. Events go by Claude Code's names."""

import json
import threading
import uuid
from types import SimpleNamespace

from memshare.hook.hook_client import PATIENCE_SECONDS
from tests.support import copilot, opencode
from tests.support.codex import Rollout

_COMMAND, _ERROR = "make migrate", "Error: could not connect to the database"
_FOLDERS = {"codex": ".codex", "copilot": ".copilot", "opencode": ".config/opencode"}
_COPILOT_EVENTS = {
    "SessionStart": "sessionStart",
    "UserPromptSubmit": "userPromptSubmitted",
    "PostToolUse": "postToolUse",
    "SubagentStart": "subagentStart",
    "Stop": "agentStop",
    "SessionEnd": "sessionEnd",
}
_OPENCODE_KINDS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PostToolUseFailure": "failure",
    "SubagentStart": "subagent",
    "Stop": "stop",
    "SessionEnd": "stop",
}


class ClaudeCodeSession:
    def __init__(self, box, project):
        self.box, self.project, self.id = box, project, str(uuid.uuid4())
        self.path = box.transcript(project, self.id)

    def write(self, *messages):
        self.box.write_session(self.project, *messages, session=self.id)

    def fail_command(self):
        self.hook("PostToolUseFailure", tool_name="Bash", tool_input={"command": _COMMAND}, error=_ERROR)

    def hook(self, event, **fields):
        self.box.hook(event, self.project, self.id, **fields)

    def await_choice(self, prompt):
        """Start the hook that waits for the language model's choice. The client does not wait for it."""
        command = self.box.command("UserPromptSubmit", is_async=True)
        payload = self.box.payload("UserPromptSubmit", self.project, self.id, prompt=prompt)
        arguments = command, payload, self.project, PATIENCE_SECONDS["choose"] + 5
        threading.Thread(target=self.box.shell, args=arguments, daemon=True).start()


class _OtherSession:
    """`_writer` writes the agent's transcript, and `_call` returns the command and the payload for an event."""

    def __init__(self, box, project, writer, **options):
        self.box, self.project = box, project
        self._writer = writer(SimpleNamespace(root=box.home, folder=lambda _name: str(project)), **options)
        self.path = self._writer.path

    def write(self, *messages):
        for prompt, reply in zip(messages[::2], messages[1::2], strict=True):
            self._writer.turn(prompt, reply)

    def hook(self, event, **fields):
        command, payload = self._call(event, fields)
        done = self.box.shell(command, payload, self.project, COPILOT_PROJECT_DIR=str(self.project))
        assert (done.returncode, done.stderr) == (0, b"")

    def await_choice(self, prompt):
        """These agents collect a choice after a tool call, with a hook that does not wait."""


class CodexSession(_OtherSession):
    def __init__(self, box, project):
        super().__init__(box, project, Rollout, days_ago=0.01)

    def fail_command(self):
        call = self._writer.run(_COMMAND, _ERROR, code=1)
        fields = {"tool_input": {"command": _COMMAND}, "tool_response": _ERROR, "tool_use_id": call}
        self.hook("PostToolUse", tool_name="Bash", **fields)

    def _call(self, event, fields):
        [group] = json.loads((self.box.home / ".codex/hooks.json").read_text())["hooks"][event]
        payload = self.box.payload(event, self.project, self._writer.id, transcript_path=str(self.path), **fields)
        return group["hooks"][0]["command"], payload


class CopilotSession(_OtherSession):
    def __init__(self, box, project):
        super().__init__(box, project, copilot.Events, days_ago=0)

    def fail_command(self):
        self._writer.run(_COMMAND, _ERROR, code=1)
        self.hook("PostToolUse", **copilot.tool_event("bash", {"command": _COMMAND}, copilot.ended(_ERROR, 1)))

    def _call(self, event, fields):
        [hook] = json.loads((self.box.home / ".copilot/hooks/memshare.json").read_text())["hooks"][
            _COPILOT_EVENTS[event]
        ]
        return hook["bash"], json.dumps({"sessionId": self._writer.id, "cwd": str(self.project), **fields}).encode()


class OpenCodeSession(_OtherSession):
    def __init__(self, box, project):
        super().__init__(box, project, opencode.Chat)

    def fail_command(self):
        self._writer.run(_COMMAND, _ERROR, code=1)
        self.hook("PostToolUseFailure", command=_COMMAND, content=[{"type": "text", "text": _ERROR}])

    def _call(self, event, fields):
        settings = json.loads((self.box.home / ".config/opencode/plugins/memshare.json").read_text())
        place = {"session_id": self._writer.id, "kind": _OPENCODE_KINDS[event], "folder": str(self.project)}
        prompt = {"prompt": {"text": fields["prompt"], "agents": []}} if "prompt" in fields else {}
        return settings["hook"], json.dumps({**place, **fields, **prompt}).encode()


SESSIONS = (ClaudeCodeSession, CodexSession, CopilotSession, OpenCodeSession)


def connect(box):
    box.run("install-hooks", "--no-backfill")
    for name, folder in _FOLDERS.items():
        (box.home / folder).mkdir(parents=True)
        box.run("connect", name, "--no-backfill")
