"""Put memshare into Codex, check it, and take it out."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memshare import files
from memshare.client import Client
from memshare.errors import MemshareError
from memshare.hosts.codex import rollout, trust
from memshare.hosts.installer import steps
from memshare.hosts.installer.edits import NAME, Edit, McpServer, Setting
from memshare.hosts.installer.hooks import Hook, Hooks
from memshare.hosts.installer.setup import Setup
from memshare.hosts.installer.syntax import TOML
from memshare.lenient_json import dig

# Any change to one of these withdraws the user's trust in it.
_HOOKS = (
    Hook("SessionStart", "codex-session-start"),
    Hook("UserPromptSubmit", "codex-prompt"),
    Hook("PostToolUse", "codex-command", matcher="Bash"),
    Hook("SubagentStart", "codex-subagent-start"),
    Hook("Stop", "codex-stop"),
    Hook("SessionEnd", "codex-session-end", timeout=3),
)
# Codex gives an MCP server only a few basic variables, and those that are named.
_PASSED_ON = "MEMSHARE_HOME MEMSHARE_DISABLE MEMSHARE_EXCLUDE MEMSHARE_KEEP_COMMANDS XDG_CACHE_HOME HF_HOME".split()
_HOW_TO_TRUST = "Start `codex` and approve them when it asks, or with /hooks. `codex exec` skips them without a word."


class CodexSetup(Setup):
    def find(self) -> Path:
        """Spell the folder as Codex does, since the user's approval of a hook is filed under that path."""
        named = os.environ.get("CODEX_HOME")
        folder = files.real(files.from_variable("CODEX_HOME", named)) if named else trust.default_folder()
        return self.existing(folder, "CODEX_HOME")

    def edits(self) -> list[Edit]:
        return [self._hooks, self._server]

    def prompt_command(self) -> str:
        return self._hooks.installed_command("codex-prompt")

    def history(self) -> list[Path]:
        return list(filter(files.is_utf8, rollout.in_home(self.folder)))

    def advice(self, client: Client) -> Iterator[str]:
        yield "Codex runs the read-only tools unasked, and asks you before any other."
        if self._untrusted():
            yield f"Codex will ask you to trust the hooks, and runs none until you do. {_HOW_TO_TRUST}"

    def inspect(self, client: Client) -> str:
        if unknown := sorted(_settings(self._hooks).keys() - {"hooks", "description"}):
            raise MemshareError(f'Codex does not know "{unknown[0]}", and so ignores {self._hooks.path}. Remove that.')
        if dig(_settings(self._server), dict, "features").get("hooks") is False:
            raise MemshareError(f"features.hooks is false in {self._server.path}, so Codex runs no hooks. Remove it.")
        if events := ", ".join(self._untrusted()):
            raise MemshareError(f"Codex does not run the hooks for {events} until you trust them. {_HOW_TO_TRUST}")
        return f"{self.folder}; the hooks are trusted"

    @property
    def _hooks(self) -> Hooks:
        return Hooks(path=self.folder / "hooks.json", home=self.home, hooks=_HOOKS, trusts_by_position=True)

    @property
    def _server(self) -> McpServer:
        return McpServer(
            path=self.folder / "config.toml",
            syntax=TOML,
            keys=("mcp_servers", NAME),
            home=self.home,
            host=self.host.name,
            defaults={"env_vars": _PASSED_ON},
        )

    def _untrusted(self) -> list[str]:
        return trust.untrusted(self._hooks, _settings(self._server))


def _settings(edit: Setting) -> dict[str, Any]:
    return edit.syntax.parse(steps.read(edit.path) or b"")
