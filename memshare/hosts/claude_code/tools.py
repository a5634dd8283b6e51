"""Our MCP server and slash commands in Claude Code. What the user has under the same names stays."""

import hashlib
import os
import sys
from pathlib import Path
from typing import Any

from memshare import files
from memshare.home import Home, shipped
from memshare.hosts.claude_code import settings_file
from memshare.hosts.json_file import JsonFile, is_writable
from memshare.projects import checkouts

NAME = "memshare"
COMMANDS = ("remember", "recall", "forget", "dreaming")
_ARGUMENTS = ["-P", "-m", "memshare", "mcp"]
_MARK = "# Installed by memshare, which leaves this file alone once you change it. "


class McpRegistry(JsonFile):
    """.claude.json, as `claude mcp add` writes it."""

    def __init__(self, config_folder: Path) -> None:
        is_named = os.environ.get("CLAUDE_CONFIG_DIR") and config_folder == settings_file.config_folder()
        is_moved = is_named or config_folder != Path.home() / ".claude"
        super().__init__((config_folder if is_moved else Path.home()) / ".claude.json")
        if not all(isinstance(self.content.get(key, {}), dict) for key in ("mcpServers", "projects")):
            raise self.invalid('has an "mcpServers" or "projects" that is not an object')

    def add(self, home: Home, project: Path | None) -> bool:
        """Register our MCP server. Return False if the user has a server of their own by that name."""
        owner = self.content
        if project:
            owner = owner.setdefault("projects", {}).setdefault(str(project_key(project)), {})
        servers = owner.setdefault("mcpServers", {})
        if NAME in servers and not _is_ours(servers[NAME]):
            return False
        servers[NAME] = _server(home, servers.get(NAME, {}).get("env", {}))
        return True

    def remove(self) -> None:
        for owner in self._owners():
            del owner["mcpServers"][NAME]
            if not owner["mcpServers"]:
                del owner["mcpServers"]

    def programs(self) -> list[str]:
        return [owner["mcpServers"][NAME].get("command", "") for owner in self._owners()]

    def _owners(self) -> list[dict[str, Any]]:
        """Return the objects that register our server: the file's top level, or its projects."""
        projects = [entry for entry in self.content.get("projects", {}).values() if isinstance(entry, dict)]
        return [owner for owner in (self.content, *projects) if _is_ours((owner.get("mcpServers") or {}).get(NAME))]


def server_settings(home: Home, project: Path | None) -> dict[str, Any]:
    """Return a .claude.json that holds our MCP server and nothing else."""
    servers = {"mcpServers": {NAME: _server(home, {})}}
    return {"projects": {str(project_key(project)): servers}} if project else servers


def project_key(folder: Path) -> Path:
    """Return the path under which the client looks up a folder's servers: in a repository, its main root."""
    in_dotfiles = checkouts.at(Path.home()) if folder.is_relative_to(Path.home()) else None
    checkout = checkouts.around(files.real(folder)) or in_dotfiles
    return checkout.root if checkout else folder


def can_change_commands(folder: Path) -> bool:
    return is_writable(folder / "commands" / NAME)


def add_commands(folder: Path) -> list[str]:
    """Write our slash commands into a .claude folder, except where the user has their own. Return those written."""
    added = []
    for name in COMMANDS:
        path = folder / "commands" / f"{name}.md"
        has_skill = any((parent / "skills" / name).exists() for parent in (folder, settings_file.config_folder()))
        if not has_skill and (not os.path.lexists(path) or _is_untouched(path)):
            files.replace(path, _marked(shipped("install/skills").joinpath(name, "SKILL.md").read_bytes()))
            added.append(name)
    return added


def remove_commands(folder: Path) -> bool:
    ours = [path for name in COMMANDS if _is_untouched(path := folder / "commands" / f"{name}.md")]
    for path in ours:
        path.unlink()
    if ours and not ours[0].parent.is_symlink() and not any(ours[0].parent.iterdir()):
        ours[0].parent.rmdir()
    return bool(ours)


def _server(home: Home, variables: dict[str, str]) -> dict[str, Any]:
    ours = {"MEMSHARE_HOME": str(home.root)} if os.environ.get("MEMSHARE_HOME") else {}
    return {"type": "stdio", "command": sys.executable, "args": _ARGUMENTS, "env": {**variables, **ours}}


def _is_ours(server: Any) -> bool:
    return isinstance(server, dict) and server.get("args") == _ARGUMENTS


def _marked(content: bytes) -> bytes:
    """Add a front-matter comment with the content's hash, by which any release can tell that a file is unedited."""
    first, _, rest = content.partition(b"\n")
    return b"\n".join([first, (_MARK + hashlib.sha256(content).hexdigest()[:12]).encode(), rest])


def _is_untouched(path: Path) -> bool:
    content = path.read_bytes() if path.is_file() else b""
    lines = content.split(b"\n")
    return content == _marked(b"\n".join(lines[:1] + lines[2:]))
