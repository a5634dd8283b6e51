"""An installation through Claude Code's plugin. install/plugin/state.py describes the files that are read here."""

import os
import sys
from pathlib import Path

import orjson

from memshare import files
from memshare.errors import MemshareError
from memshare.hosts.claude_code import hook, managed, settings_file, tools
from memshare.lenient_json import dig

UNINSTALL = "`/plugin uninstall memshare`"


class Plugin:
    def __init__(self, data: Path) -> None:
        self.data = data
        self.is_from_command_line = data.name == "memshare-inline"  # With --plugin-dir, which no setting records.
        self._root = files.real(data / "plugin")

    @property
    def variables(self) -> dict[str, str]:
        """The variables that the client gives to the plugin's hooks."""
        return {"CLAUDE_PLUGIN_ROOT": str(self._root), "CLAUDE_PLUGIN_DATA": str(self.data), hook.ENTRY_POINT: "cli"}

    def prompt_command(self) -> str:
        hooks = orjson.loads((self._root / "install" / "plugin" / "hooks.json").read_bytes())["hooks"]
        return str(hooks["UserPromptSubmit"][0]["hooks"][0]["command"])

    def require_switched_on(self) -> None:
        is_forced = _is_enabled([])
        if ban := managed.first_ban(["disableAllHooks", *([] if is_forced else ["allowManagedHooksOnly"])]):
            raise MemshareError(f"{ban} keeps the plugin's hooks from running. Ask your administrator to allow them.")
        if not (self.is_from_command_line or is_enabled_here()):
            raise MemshareError("The plugin is not enabled here. Run `/plugin enable memshare` in Claude Code.")

    def require_built(self) -> None:
        if (failure := self.data / "failure").exists():
            raise MemshareError(f"{' '.join(failure.read_text('utf-8').split())} The next session tries again.")
        if not all((self.data / name).exists() for name in ("ready", "venv/bin/python")):
            raise MemshareError(f"The plugin has not finished installing. See {self.data / 'build.log'}.")


def own() -> Plugin | None:
    """Return the plugin, if this process runs in its environment."""
    environment = Path(sys.prefix)
    is_plugins = environment.name == "venv" and (environment.parent / "plugin").is_symlink()
    return Plugin(environment.parent) if is_plugins else None


def find() -> Plugin | None:
    """Return the plugin, if a session has run it. Uninstalling it deletes its folder."""
    folders = sorted(settings_file.config_folder().glob("plugins/data/memshare-*"))
    return own() or next((Plugin(folder) for folder in folders if (folder / "plugin").is_symlink()), None)


def is_enabled_for_user() -> bool:
    return _is_enabled([settings_file.user_file()])


def is_enabled_here() -> bool:
    here = Path(os.curdir)
    local = [settings_file.local_file(folder) for folder in (here, tools.project_key(here))]
    return _is_enabled([settings_file.user_file(), here / ".claude" / "settings.json", *local])


def _is_enabled(paths: list[Path]) -> bool:
    """Tell whether these files enable the plugin, from any marketplace.

    Later files outrank earlier ones, and managed settings outrank them all.
    """
    contents = [*managed.readable(paths).values(), *managed.settings().values()]
    merged = {name: is_on for content in contents for name, is_on in dig(content, dict, "enabledPlugins").items()}
    return any(is_on for name, is_on in merged.items() if name.startswith("memshare@"))
