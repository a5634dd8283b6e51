"""Put memshare into Claude Code, and take it out. Each step yields a line that says what it did."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from memshare import files
from memshare.errors import MemshareError
from memshare.home import Home, shipped
from memshare.hosts.claude_code import plugin, settings_file, status_line, tools, transcript_lines
from memshare.hosts.claude_code.accounts import CLAUDE_CONFIG
from memshare.hosts.claude_code.settings_file import SettingsFile
from memshare.hosts.claude_code.tools import McpRegistry
from memshare.hosts.hook_file import install_fallback, missing_program
from memshare.hosts.json_file import is_writable
from memshare.llm import claude as backend
from memshare.store.database import HOOK_FILES, INSTALLED, Database

_FROM_PLUGIN = "The hooks, tools and slash commands come from the plugin."


def preview(home: Home, project: Path | None) -> Iterator[str]:
    """Say what `install` would do. With a project, the hooks are for that folder alone."""
    if plugin.own():
        yield _FROM_PLUGIN
        return
    file, registry = settings_for(project), McpRegistry(settings_file.config_folder())
    file.add_hooks(home)
    verb = "Would register these hooks" if is_writable(file.path) else "Would ask you to put these hooks"
    verb = verb if file.is_changed else "These hooks are already"
    yield f"{verb} in {file.path}:"
    yield from (f"  {event}: {settings_file.hook_command(event, home)}" for event in settings_file.EVENTS)
    yield f"Would register the MCP tools in {registry.path}, and {_slashed(tools.COMMANDS)} in {file.path.parent}."


def install(home: Home, project: Path | None) -> Iterator[str]:
    file, database = settings_for(project), Database(home)
    install_fallback(home)
    if plugin.own():  # Hooks in the settings would outlive its environment, which Claude Code deletes with it.
        yield from _remove_if_broken(home)
        yield _FROM_PLUGIN
    else:
        yield from _register(home, file, project)
    database.put(CLAUDE_CONFIG, None)
    backend.record_client(database)
    database.put_json(HOOK_FILES, list(map(str, {*hook_files(home), file.path})))
    database.put(INSTALLED, database.get(INSTALLED) or time.time())


def uninstall(home: Home) -> Iterator[str]:
    yield from _remove(home)
    if plugin.is_enabled_here():
        yield f"The plugin is still enabled, so memshare goes on working. {plugin.UNINSTALL} ends that."
        return
    with suppress(MemshareError, sqlite3.DatabaseError):
        if home.database.exists():
            Database(home).put(INSTALLED, None)


def hook_files(home: Home) -> list[Path]:
    """Return every settings file that may hold our hooks."""
    recorded: list[str] = []
    with suppress(MemshareError, sqlite3.DatabaseError):  # A damaged store must not stand in the way of uninstalling.
        recorded = Database(home).get_json(HOOK_FILES, []) if home.database.exists() else []
    paths = [settings_file.user_file(), *map(Path, recorded)]
    return list({path.resolve(): path for path in paths}.values())


def known_transcripts(started_in: Path | None = None) -> list[Path]:
    folder = transcript_lines.folder_pattern(str(started_in)) if started_in else "*"
    return [files.real(path) for path in (settings_file.config_folder() / "projects").glob(f"{folder}/*.jsonl")]


def settings_for(project: Path | None) -> SettingsFile:
    # The commands hold this machine's paths, so a project's go in the file that is not meant to be committed.
    return SettingsFile(Path.cwd() / ".claude" / "settings.local.json" if project else settings_file.user_file())


def _register(home: Home, file: SettingsFile, project: Path | None) -> Iterator[str]:
    registry = McpRegistry(settings_file.config_folder())
    file.add_hooks(home)
    if file.is_changed and not is_writable(file.path):
        yield from file.ask_to_add(json.dumps(settings_file.hook_settings(home), indent=2, ensure_ascii=False))
    elif file.is_changed:
        backup = file.back_up()
        file.save()
        yield f"Registered {', '.join(settings_file.EVENTS)} in {file.path}."
        if backup:
            yield f"The file as it was is in {backup}."
    else:
        yield f"The hooks were already in {file.path}."
    if not registry.add(home, project):
        yield f"{registry.path} has an MCP server of your own named memshare, which was left as it is."
    elif registry.is_changed and not is_writable(registry.path):
        yield from registry.ask_to_add(json.dumps(tools.server_settings(home, project), indent=2, ensure_ascii=False))
    elif registry.is_changed:
        registry.save()
        yield f"Registered the MCP tools in {registry.path}."
    yield from _add_commands(file.path.parent)
    if plugin.is_enabled_here():
        yield f"The plugin is enabled too, and stays idle where these hooks run. {plugin.UNINSTALL} removes it."


def _remove_if_broken(home: Home) -> Iterator[str]:
    """Take out an earlier installation whose environment is gone. Its hooks would keep every session from the LLM."""
    commands = [command for path in hook_files(home) for command in SettingsFile(path).our_commands("Stop")]
    if commands and all(map(missing_program, commands)):
        yield from _remove(home)


def _remove(home: Home) -> Iterator[str]:
    candidates = [SettingsFile(path) for path in hook_files(home)]
    for file in candidates:
        file.remove_hooks()
    changed = [file for file in candidates if file.is_changed]
    for file in changed:
        yield file.save_without("the hooks")
    if not changed:
        yield "No hooks were installed."
    for file in candidates:
        if removed := status_line.remove(file.path):
            yield removed
        if tools.can_change_commands(file.path.parent) and tools.remove_commands(file.path.parent):
            yield f"Removed the slash commands from {file.path.parent}."
        if file.path.name == settings_file.user_file().name:
            registry = McpRegistry(file.path.parent)
            registry.remove()
            if registry.is_changed:
                yield registry.save_without("the MCP tools")


def _add_commands(folder: Path) -> Iterator[str]:
    if not tools.can_change_commands(folder):
        advice = f"For the slash commands, copy the folders in {shipped('install/skills')} to {folder / 'skills'}."
        yield f"{folder / 'commands'} is read-only. {advice}"
        return
    if added := tools.add_commands(folder):
        yield f"Put {_slashed(added)} in {folder / 'commands'}."
    if kept := [name for name in tools.COMMANDS if name not in added]:
        yield f"Left your own {_slashed(kept)} in place."


def _slashed(commands: Sequence[str]) -> str:
    return ", ".join(f"/{name}" for name in commands)
