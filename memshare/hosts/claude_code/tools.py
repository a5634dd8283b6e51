"""Our MCP server and slash commands in Claude Code."""

import hashlib
import os
from functools import partial
from pathlib import Path

from memshare import files
from memshare.home import Home, shipped
from memshare.hosts.claude_code import settings_file
from memshare.hosts.claude_code.transcript_lines import AGENT
from memshare.hosts.installer import steps
from memshare.hosts.installer.edits import NAME, UNASKED_TOOLS, Edit, Items, McpServer, OwnFile
from memshare.hosts.installer.syntax import JSON
from memshare.lenient_json import dig
from memshare.projects import checkouts

_COMMANDS = ("remember", "recall", "forget", "dreaming")
_MARK = "# Installed by memshare, which leaves this file alone once you change it. "


def server(home: Home, config_folder: Path, project: str = "") -> McpServer:
    """Return our entry in .claude.json, as `claude mcp add` writes it. That file holds a key, so it is not copied."""
    is_named = os.environ.get("CLAUDE_CONFIG_DIR") and config_folder == settings_file.config_folder()
    is_moved = is_named or config_folder != Path.home() / ".claude"
    return McpServer(
        path=(config_folder if is_moved else Path.home()) / ".claude.json",
        keys=(*(("projects", project) if project else ()), "mcpServers", NAME),
        home=home,
        host=AGENT,
        defaults={"type": "stdio"},
        is_backed_up=False,
    )


def servers_of_any_scope(home: Home, config_folder: Path) -> list[Edit]:
    path = server(home, config_folder).path
    with steps.blaming(path):
        projects = dig(JSON.parse(steps.read(path) or b""), dict, "projects")
    having = [project for project, entry in projects.items() if dig(entry, dict, "mcpServers", NAME)]
    return [server(home, config_folder, project) for project in ("", *having)]


def permission(settings: Path) -> Items:
    return Items(
        what=f"the permission to run this project's read-only tools unasked ({', '.join(UNASKED_TOOLS)})",
        path=settings,
        keys=("permissions", "allow"),
        items=[f"mcp__{NAME}__{tool}" for tool in UNASKED_TOOLS],
        is_required=False,
    )


def commands(folder: Path) -> list[Edit]:
    """Return our slash commands for a .claude folder. A command or a skill of the user's keeps its name."""
    return [
        OwnFile(
            what=f"/{name}",
            path=folder / "commands" / f"{name}.md",
            content=_marked(shipped("install/skills").joinpath(name, "SKILL.md").read_bytes()),
            is_ours=partial(_is_ours, folder, name),
        )
        for name in _COMMANDS
    ]


def project_key(folder: Path) -> Path:
    """Return the path under which the client looks up a folder's servers: in a repository, its main root."""
    in_dotfiles = checkouts.at(Path.home()) if folder.is_relative_to(Path.home()) else None
    checkout = checkouts.around(files.real(folder)) or in_dotfiles
    return checkout.root if checkout else folder


def _is_ours(folder: Path, name: str, content: bytes | None) -> bool:
    if content is None:
        return not any((parent / "skills" / name).exists() for parent in (folder, settings_file.config_folder()))
    lines = content.split(b"\n")
    return content == _marked(b"\n".join(lines[:1] + lines[2:]))


def _marked(content: bytes) -> bytes:
    """Add a front-matter comment with the content's hash, by which any release can tell that a file is unedited."""
    first, _, rest = content.partition(b"\n")
    return b"\n".join([first, (_MARK + hashlib.sha256(content).hexdigest()[:12]).encode(), rest])
