"""`doctor`'s check of the link to OpenClaw."""

import subprocess
from contextlib import suppress
from pathlib import Path

import orjson

from memshare.client import Client
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts.openclaw import config_editor, connection, operations, skipped
from memshare.hosts.openclaw.audience import Audience
from memshare.hosts.openclaw.config import Config
from memshare.hosts.openclaw.config_editor import COMMAND_FILE, NAME
from memshare.store.database import Database

_RECONNECT = "Run `memshare connect openclaw`."


def link(home: Home, client: Client) -> str:
    if not (known := connection.read(home)):
        return "not connected"
    config = Config.load(known)
    _check_config(config)
    _check_plugin(config)
    client.call(operations.poll_openclaw)
    if problems := connection.problems(database := Database(home)):
        raise MemshareError(" ".join(problems.values()))
    skips = [each["message"] for each in skipped.report(database)]
    return " ".join([known.state, *Audience(config).warnings(), *skips])


def _check_config(config: Config) -> None:
    entry, allowed = ("plugins", "entries", NAME), config.get(list, "plugins", "allow")
    is_loaded = str(config_editor.plugin_folder(config)) in config.get(list, "plugins", "load", "paths")
    no_access = f"{'.'.join(entry)}.hooks.allowConversationAccess is not true, so OpenClaw never calls it."
    faults = {
        "plugins.enabled is false. Remove it.": config.is_off("plugins", "enabled"),
        f"plugins.deny lists {NAME}. Remove it.": NAME in config.get(list, "plugins", "deny"),
        f"plugins.load.paths lacks the plugin. {_RECONNECT}": not is_loaded,
        f"plugins.allow does not list {NAME}. {_RECONNECT}": allowed and NAME not in allowed,
        f"the plugin is disabled. {_RECONNECT}": config.is_off(*entry, "enabled"),
        f"{no_access} {_RECONNECT}": not config.get(bool, *entry, "hooks", "allowConversationAccess"),
        f"allowPromptInjection is false for it. {_RECONNECT}": config.is_off(*entry, "hooks", "allowPromptInjection"),
    }
    if config_editor.has_our_tools(config) and (exposure := Audience(config).exposure()):
        faults[f"the MCP tools are registered although {exposure}, so they refuse to work. {_RECONNECT}"] = True
    if fault := next((fault for fault, is_present in faults.items() if is_present), None):
        raise MemshareError(f"In {config.connection.config}, {fault}")


def _check_plugin(config: Config) -> None:
    folder, answer = config_editor.plugin_folder(config), b""
    with suppress(OSError, ValueError):
        if Path(folder, "index.js").exists():
            command = orjson.loads((folder / COMMAND_FILE).read_bytes())
            answer = subprocess.run(command, input=b"{}", capture_output=True).stdout
    if b"is_owner" not in answer:
        raise MemshareError(f"The plugin in {folder} is gone, or its command gets no answer. {_RECONNECT}")
