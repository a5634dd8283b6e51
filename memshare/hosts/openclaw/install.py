"""Put memshare into OpenClaw, and take it out. Each step yields a line that says what it did."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from memshare import files
from memshare.client import Client
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts.json_file import backup_of
from memshare.hosts.openclaw import config_editor, connection, operations
from memshare.hosts.openclaw.audience import Audience
from memshare.hosts.openclaw.config import Config
from memshare.hosts.openclaw.config_editor import ConfigEditor
from memshare.hosts.openclaw.connection import Connection
from memshare.hosts.openclaw.endpoint import Endpoint


def choose(home: Home, profile: str | None) -> Connection:
    known = connection.read(home)
    is_named = profile or any(os.environ.get(f"OPENCLAW_{name}") for name in ("HOME", "PROFILE", "STATE_DIR"))
    if known and not is_named and os.path.isdir(known.state):
        return known
    found = connection.find(profile)
    if known and known.state != found.state and os.path.isdir(known.state):
        raise MemshareError(f"memshare is connected to {known.state}. Run `memshare disconnect openclaw` first.")
    return replace(found, publishes=known.publishes, links_sessions=known.links_sessions) if known else found


def install(home: Home, config: Config) -> Iterator[str]:
    editor, exposure = ConfigEditor(config), Audience(config).exposure()
    editor.add_plugin()
    if exposure:
        editor.remove_tools()
    has_tools = not exposure and editor.add_tools(home)
    agents = ", ".join(f"{id} ({agent.workspace})" for id, agent in config.agents().items())
    yield f"Found OpenClaw in {config.state}, with the agents {agents}."
    config_editor.put_plugin(config, home)
    yield f"Put the plugin in {config_editor.plugin_folder(config)}."
    if not editor.changed():
        yield f"It was already registered in {config.connection.config}."
    for path in editor.changed():
        backup, has_comments = backup_of(path), path.exists() and config_editor.has_comments(path)
        # A backup from the first time may be the only place that still has the comments.
        if path.exists() and (has_comments or not (backup.exists() and config_editor.has_comments(backup))):
            files.replace(backup, path.read_bytes())
        editor.save(path)
        yield f"Registered it in {path}." + (f" The file as it was is in {backup}." if backup.exists() else "")
        if has_comments:
            yield "Warning: its comments could not be kept in place. They are in the backup."
    if has_tools:
        yield "The MCP tools are registered too."
    else:
        yield f"The MCP tools are not registered, since {exposure or 'you have a server of your own named memshare'}."


def uninstall(home: Home, client: Client, profile: str | None = None) -> Iterator[str]:
    link = connection.read(home)
    config = Config.load(link or connection.find(profile))
    editor = ConfigEditor(config)
    editor.remove_plugin()
    editor.remove_tools()
    if link:
        client.call(operations.disconnect)
    for path in (changed := editor.changed()):
        had_comments = config_editor.has_comments(path)
        before = path.read_bytes()
        editor.save(path)
        yield f"Took memshare out of {path}."
        if had_comments and not config_editor.has_comments(path):
            files.replace(backup_of(path), before)
            yield f"Warning: its comments could not be kept. They are in {backup_of(path)}."
    with suppress(FileNotFoundError):
        shutil.rmtree(config_editor.plugin_folder(config))
    if not link and not changed:
        yield "OpenClaw was not connected."
    elif link:
        removed = "the plugin, and the published memories" if link.publishes else "the plugin"
        yield f"Removed {removed}. Restart OpenClaw's gateway."
        yield "Its conversations stay stored and are no longer recalled. `memshare forget --openclaw` erases them."


def shell_variables(link: Connection | None) -> dict[str, str]:
    """Return this shell's variables that the endpoint needs. The server has no other way to know them."""
    with suppress(MemshareError):  # The server meets the same problem, and reports it.
        if link and link.publishes:
            return {name: os.environ[name] for name in Endpoint(Config.load(link), {}).variables if name in os.environ}
    return {}
