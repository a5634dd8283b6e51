"""Put memshare into Copilot, check it, and take it out."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson

from memshare import files
from memshare.client import Client
from memshare.errors import MemshareError
from memshare.home import hook_script
from memshare.hosts.copilot import hook, hook_files
from memshare.hosts.installer import hooks, steps
from memshare.hosts.installer.edits import NAME, Edit, McpServer, OwnFile
from memshare.hosts.installer.setup import Setup
from memshare.hosts.installer.syntax import JSON5
from memshare.lenient_json import dig

_PROMPT = "userPromptSubmitted"
_HOOKS = {
    "sessionStart": "copilot-session-start",
    _PROMPT: "copilot-prompt",
    "postToolUse": "copilot-tool",
    "subagentStart": "copilot-subagent-start",
    "preCompact": "copilot-compact",
    "agentStop": "copilot-stop",
    "sessionEnd": "copilot-session-end",
}
_TIMEOUT_SECONDS = 10  # Longer than the hook's own deadline.


@dataclass(frozen=True, kw_only=True)
class _Server(McpServer):
    def removed(self, content: bytes | None) -> bytes | None:
        """Delete a file that we made. In any other, leave the table of servers, without which Copilot rejects it."""
        if self.value_in(content) is None:
            return content
        if content == self.added(None) and not (steps.backup_of(self.path).exists() or self.path.is_symlink()):
            return None
        settings = self.syntax.parse(content or b"")
        others = {name: server for name, server in settings["mcpServers"].items() if name != NAME}
        return self.syntax.patch(content or b"", settings | {"mcpServers": others}, self.keys)


class CopilotSetup(Setup):
    def find(self) -> Path:
        named = os.environ.get("COPILOT_HOME")
        folder = files.from_variable("COPILOT_HOME", named) if named else Path.home() / ".copilot"
        return self.existing(folder, "COPILOT_HOME")

    def edits(self) -> list[Edit]:
        table = {
            event: [{"type": "command", "bash": hooks.shell_command(self.home, name), "timeoutSec": _TIMEOUT_SECONDS}]
            for event, name in _HOOKS.items()
        }
        content = orjson.dumps({"version": 1, "hooks": table}, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
        return [
            OwnFile(what="the hooks", path=self._hook_file, content=content, is_ours=_is_ours, is_portable=False),
            _Server(
                path=self.folder / "mcp-config.json",
                syntax=JSON5,
                keys=("mcpServers", NAME),
                home=self.home,
                host=self.host.name,
                defaults={"type": "local", "tools": ["*"]},
            ),
        ]

    def prompt_command(self) -> str:
        return self._command(_PROMPT)

    def history(self) -> list[Path]:
        return list(filter(files.is_utf8, map(files.real, self.folder.glob(f"{hook.SESSIONS}/*/{hook.TRANSCRIPT}"))))

    def advice(self, client: Client) -> Iterator[str]:
        yield "Copilot runs the read-only tools unasked, and asks you before any other. Restart it if it is running."

    def inspect(self, client: Client) -> str:
        if missing := [event for event, name in _HOOKS.items() if hooks.name_in(self._command(event)) != name]:
            raise MemshareError(f"{self._hook_file} lacks the hook for {missing[0]}. Run `{self.host.command}`.")
        for path in (self.folder / "settings.json", self.folder / "config.json"):
            if hook_files.settings(path).get("disableAllHooks") is True:
                raise MemshareError(f"disableAllHooks is true in {path}, so Copilot runs no hooks. Remove it.")
        for path, _ in hook_files.handlers((_PROMPT, "UserPromptSubmit"), self.folder):
            return f"{self.folder}; if the prompt hook in {path} adds text too, Copilot keeps only one of the two"
        return str(self.folder)

    @property
    def _hook_file(self) -> Path:
        return self.folder / "hooks" / hook_files.OURS

    def _command(self, event: str) -> str:
        installed = dig(hook_files.settings(self._hook_file), list, "hooks", event)
        return dig(installed[0], str, "bash") if installed else ""


def _is_ours(content: bytes | None) -> bool:
    return not content or hook_script().name.encode() in content
