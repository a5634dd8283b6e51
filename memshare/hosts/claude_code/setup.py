"""Put memshare into Claude Code, check it, and take it out."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from memshare import files
from memshare.client import Client
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook import variables
from memshare.hosts.base import Host
from memshare.hosts.claude_code import managed, plugin, settings_file, status_line, tools, transcript_lines
from memshare.hosts.installer import hooks, steps
from memshare.hosts.installer.edits import Edit
from memshare.hosts.installer.hooks import Hooks
from memshare.hosts.installer.setup import Setup
from memshare.store.database import CLAUDE_CONFIG, HOOK_FILES, INSTALLED, Database


class ClaudeCodeSetup(Setup):
    """It can be installed in several config folders and projects at once, so memory.db lists the settings files."""

    def __init__(self, host: Host, home: Home, options: Mapping[str, Any] | None) -> None:
        super().__init__(host, home, options)
        is_for_project = (options or {}).get("scope") == "project" or (
            plugin.own() and not plugin.is_enabled_for_user()
        )
        self._project = Path.cwd() if options is not None and is_for_project else None
        self._file = settings_file.local_file(self._project) if self._project else settings_file.user_file()

    def find(self) -> Path:
        return settings_file.config_folder()

    def edits(self) -> list[Edit]:
        if plugin.own():  # Hooks in the settings would outlive its environment, which Claude Code deletes with it.
            return []
        server = tools.server(self.home, self.folder, str(tools.project_key(self._project)) if self._project else "")
        with steps.blaming(server.path):
            permissions = [] if server.is_blocked(steps.read(server.path)) else [tools.permission(self._file)]
        return [settings_file.hooks_in(self._file, self.home), *permissions, server, *tools.commands(self._file.parent)]

    def all_edits(self) -> list[Edit]:
        edits: list[Edit] = []
        for path in self._files():
            if steps.present([own := settings_file.hooks_in(path, self.home)]):
                edits += [own, tools.permission(path)]
            edits += [status_line.edit_of(path, self.home), *tools.commands(path.parent)]
            if path.name == settings_file.user_file().name:
                edits += tools.servers_of_any_scope(self.home, path.parent)
        return edits

    def history(self) -> list[Path]:
        folder = transcript_lines.folder_pattern(str(self._project)) if self._project else "*"
        return [files.real(path) for path in (self.folder / "projects").glob(f"{folder}/*.jsonl")]

    def record(self, client: Client) -> Iterator[str]:
        if plugin.own():
            # An earlier installation whose environment is gone would keep every session from the language model.
            commands = [each.installed_command("stop") for each in self._installed(self._files())]
            if commands and all(command and hooks.missing_program(command) for command in commands):
                yield from steps.Plan(self.all_edits(), is_removal=True).apply()
            yield "The hooks, tools and slash commands come from the plugin. Its read-only tools run unasked."
        elif plugin.is_enabled_here():
            yield f"The plugin is enabled too, and stays idle where these hooks run. {plugin.UNINSTALL} removes it."
        database = Database(self.home)
        database.put(CLAUDE_CONFIG, None)
        database.put_json(HOOK_FILES, list(map(str, {*self._files(), self._file})))
        database.put(INSTALLED, database.get(INSTALLED) or time.time())

    def withdraw(self, client: Client) -> Iterator[str]:
        if plugin.is_enabled_here():
            yield f"The plugin is still enabled, so memshare goes on working. {plugin.UNINSTALL} ends that."
        elif self.host.is_connected(self.home):
            Database(self.home).put(INSTALLED, None)

    def prompt_command(self) -> str:
        return hooks.shell_command(self.home, "prompt")

    def require_working(self) -> None:
        if not plugin.own():
            own = settings_file.hooks_in(self._file, self.home)
            # Where the user's hooks are banned, an administrator may have added ours to the managed ones.
            self._require_running(self._serving() if managed.ban_on(self._file) and steps.present([own]) else own)

    def checks(self, client: Client) -> Mapping[str, Callable[[], str]]:
        return {"hooks": self._check_hooks, "recall": self._check_recall, "tools": self._check_tools}

    def _check_hooks(self) -> str:
        if installed := self._serving_plugin():
            installed.require_switched_on()
            _require_not_disabled(settings_file.user_file())
            installed.require_built()
            return f"from the plugin, in {installed.data}"
        self._require_running(serving := self._serving())
        return str(serving.path)

    def _check_recall(self) -> str:
        if installed := self._serving_plugin():
            installed.require_built()  # Its hook would start a build.
            command, environment = installed.prompt_command(), {**os.environ, **installed.variables}
        else:
            command, environment = self._serving().installed_command("prompt"), dict(os.environ)
        if not command:
            raise MemshareError(f"There is no prompt hook to run. Run `{self.host.command}`.")
        if variables.is_disabled(dict(os.environ)):
            raise MemshareError("MEMSHARE_DISABLE is set, so hooks that start from this shell do nothing. Unset it.")
        started = time.perf_counter()
        if not hooks.is_answered(command, environment):
            raise MemshareError(f"The installed hook got no answer. If nothing above failed, see {self.home.log}.")
        return f"the installed hook answered in {(time.perf_counter() - started) * 1000:.0f} ms"

    def _check_tools(self) -> str:
        self.require_sound(servers := steps.present(tools.servers_of_any_scope(self.home, self.folder)))
        if servers:
            return str(servers[0].path)
        return "from the plugin" if self._serving_plugin() else "not registered; recall works without them"

    def _require_running(self, installed: Hooks) -> None:
        if ban := managed.ban_on(installed.path):
            advice = f"Ask your administrator to allow memshare's hooks; `{self.host.command} --dry-run` lists them."
            raise MemshareError(f"{ban} keeps the hooks from running. {advice}")
        self.require_sound([installed])
        if installed.path not in managed.settings():
            _require_not_disabled(installed.path)

    def _serving(self) -> Hooks:
        """Return the hooks that run here, or else those that the user's settings lack."""
        paths = [*managed.settings(), *self._files()]
        return next(iter(self._installed(paths)), settings_file.hooks_in(settings_file.user_file(), self.home))

    def _serving_plugin(self) -> plugin.Plugin | None:
        """Return the plugin, unless a settings file has our hooks, which take its place."""
        return None if steps.present([self._serving()]) else plugin.find()

    def _installed(self, paths: list[Path]) -> list[Hooks]:
        return steps.present([settings_file.hooks_in(path, self.home) for path in paths])

    def _files(self) -> list[Path]:
        """Return every settings file that we may have written to: the user's, then this folder's, then the others."""
        recorded: list[str] = []
        with suppress(MemshareError, sqlite3.DatabaseError):  # A damaged store must not prevent uninstalling.
            recorded = Database(self.home).get_json(HOOK_FILES, []) if self.home.database.exists() else []
        here = settings_file.local_file(Path(os.curdir).absolute())
        paths = [settings_file.user_file(), *sorted(map(Path, recorded), key=lambda path: path != here)]
        return list({path.resolve(): path for path in paths}.values())


def _require_not_disabled(path: Path) -> None:
    for each, settings in managed.readable([path, settings_file.user_file()]).items():
        if settings.get("disableAllHooks"):
            raise MemshareError(f"disableAllHooks in {each} switches the hooks off. Remove it.")
        if "disableAllHooks" in settings:
            return
