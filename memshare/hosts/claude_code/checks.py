"""Checks of the installation in Claude Code, for `doctor` and for the end of `install-hooks`."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from memshare.client import Client
from memshare.display import count
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook import variables
from memshare.hosts.claude_code import managed, plugin, settings_file
from memshare.hosts.claude_code.install import hook_files
from memshare.hosts.claude_code.settings_file import SettingsFile
from memshare.hosts.claude_code.tools import McpRegistry
from memshare.hosts.hook_file import is_answered, missing_program
from memshare.system import waiting

_REINSTALL = "Run `memshare install-hooks`."
_PATIENCE_SECONDS = 30  # A hook gives up within seconds, which a first start on a busy machine can exceed.


def hooks(home: Home, _client: Client) -> str:
    if installed := _serving_plugin(home):
        _require_plugin_switched_on(installed)
        installed.require_built()
        return f"from the plugin, in {installed.data}"
    file = _installed_file(home)
    _require_switched_on(file)
    missing = [event for event in settings_file.LATER_EVENTS if not file.our_commands(event)]
    for event in [event for event in settings_file.EVENTS if event not in missing]:
        commands = file.our_commands(event)
        if len(commands) != 1:
            raise MemshareError(f"{file.path} has {count(len(commands), 'hook')} of ours for {event}. {_REINSTALL}")
        if path := missing_program(commands[0]):
            raise MemshareError(f"The {event} hook runs {path}, which is gone. {_REINSTALL}")
    return f"{file.path}; `memshare install-hooks` would add {' and '.join(missing)}" if missing else str(file.path)


def recall(home: Home, _client: Client) -> str:
    if installed := _serving_plugin(home):
        installed.require_built()  # Its hook would start a build.
        commands, environment = [installed.prompt_command()], {**os.environ, **installed.variables}
    else:
        commands, environment = _installed_file(home).our_commands("UserPromptSubmit"), dict(os.environ)
    if not commands:
        raise MemshareError(f"There is no prompt hook to run. {_REINSTALL}")
    if variables.is_disabled(dict(os.environ)):
        raise MemshareError("MEMSHARE_DISABLE is set, so hooks that start from this shell do nothing. Unset it.")
    started = time.perf_counter()
    if not is_answered(commands[0], environment):
        raise MemshareError(f"The installed hook got no answer. If nothing above failed, see {home.log}.")
    return f"the installed hook answered in {(time.perf_counter() - started) * 1000:.0f} ms"


def prove(home: Home, file: SettingsFile, start_server: Callable[[], object]) -> None:
    """Raise unless the client may run the file's prompt hook, and the server answers it.

    A hook hides why it failed. `start_server` waits for the server, or raises the reason that it does not start.
    """
    command = settings_file.hook_command("UserPromptSubmit", home)
    if not plugin.own():  # The plugin ends up in the same script, and is what runs this.
        if command not in file.our_commands("UserPromptSubmit"):
            raise MemshareError(f"{file.path} is read-only. Add the hooks above to it, then run this again.")
        # Where the user's hooks are banned, an administrator may have added ours to the managed ones.
        _require_switched_on(_installed_file(home) if managed.ban_on(file.path) else file)
    environment = {name: value for name, value in os.environ.items() if name != "MEMSHARE_DISABLE"}
    if is_answered(command, environment):
        return
    start_server()
    if not waiting.until(lambda: is_answered(command, environment), _PATIENCE_SECONDS):
        raise MemshareError(f"The hooks are installed, but get no answer. See `memshare doctor` and {home.log}.")


def tools(home: Home, _client: Client) -> str:
    registry = McpRegistry(settings_file.config_folder())
    for program in registry.programs():
        if not Path(program).exists():
            raise MemshareError(f"The MCP server in {registry.path} runs {program}, which is gone. {_REINSTALL}")
    if registry.programs():
        return str(registry.path)
    return "from the plugin" if _serving_plugin(home) else "not registered; recall works without them"


def _require_switched_on(file: SettingsFile) -> None:
    if ban := managed.ban_on(file.path):
        advice = "Ask your administrator to allow memshare's hooks; `memshare install-hooks --dry-run` lists them."
        raise MemshareError(f"{ban} keeps the hooks from running. {advice}")
    if file.path not in managed.settings():
        _require_not_disabled(file)


def _require_plugin_switched_on(installed: plugin.Plugin) -> None:
    if ban := plugin.ban():
        raise MemshareError(f"{ban} keeps the plugin's hooks from running. Ask your administrator to allow them.")
    if not (installed.is_from_command_line or plugin.is_enabled_here()):
        raise MemshareError("The plugin is not enabled in this folder. Run `/plugin enable memshare` in Claude Code.")
    _require_not_disabled(SettingsFile(settings_file.user_file()))


def _require_not_disabled(file: SettingsFile) -> None:
    deciding = file if "disableAllHooks" in file.content else SettingsFile(settings_file.user_file())
    if deciding.content.get("disableAllHooks"):
        raise MemshareError(f"disableAllHooks in {deciding.path} switches the hooks off. Remove it.")


def _serving_plugin(home: Home) -> plugin.Plugin | None:
    """Return the plugin, unless a settings file has our hooks, which take its place."""
    return None if _file_with_hooks(home) else plugin.find()


def _installed_file(home: Home) -> SettingsFile:
    if file := _file_with_hooks(home):
        return file
    raise MemshareError(f"{settings_file.user_file()} has no hooks of ours. {_REINSTALL}")


def _file_with_hooks(home: Home) -> SettingsFile | None:
    candidates = map(SettingsFile, [*managed.settings(), *hook_files(home)])
    return next((file for file in candidates if any(map(file.our_commands, settings_file.EVENTS))), None)
