"""Put memshare into OpenClaw, check it, and take it out."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from memshare.client import Client
from memshare.display import count
from memshare.errors import MemshareError
from memshare.home import Home, shipped
from memshare.hosts.base import Host
from memshare.hosts.installer import hooks
from memshare.hosts.installer.edits import NAME, Edit, Items, McpServer, OwnFile, Value
from memshare.hosts.installer.setup import Setup
from memshare.hosts.installer.syntax import JSON5
from memshare.hosts.openclaw import connection, links, operations, skipped, table
from memshare.hosts.openclaw.audience import Audience
from memshare.hosts.openclaw.config import Config
from memshare.hosts.openclaw.connection import Connection
from memshare.hosts.openclaw.endpoint import Endpoint
from memshare.store.database import Database

_ENTRY = ("plugins", "entries", NAME)


class OpenClawSetup(Setup):
    def __init__(self, host: Host, home: Home, options: Mapping[str, Any] | None) -> None:
        self.host, self.home = host, home
        self._link = _chosen(connection.read(home), options)
        self.folder = self.find()
        # The plugin is copied, because OpenClaw refuses to start if a plugin's path is gone, as ours may be.
        self._plugin = self.folder / "memshare-plugin"
        self._command_file = self._plugin / "command.json"

    def find(self) -> Path:
        return Path(self._link.state)

    def edits(self) -> list[Edit]:
        config = Config.load(self._link)

        def at(*keys: str, what: str = "the plugin's entry") -> dict[str, Any]:
            path, within = config.locate(*keys)
            return {"what": what, "path": path, "keys": within, "syntax": JSON5}

        command = json.dumps(hooks.plugin_command(self.home, "openclaw-prompt")).encode()
        exposure = Audience(config).exposure()
        tools = "the MCP tools" + (f", which are off since {exposure}" if exposure else "")
        edits: list[Edit] = [
            *(
                OwnFile(what="the plugin", path=self._plugin / source.name, content=source.read_bytes())
                for source in sorted(shipped("hooks/openclaw").iterdir())
            ),
            OwnFile(what="the plugin", path=self._command_file, content=command, is_portable=False),
            Items(**at("plugins", "load", "paths"), items=[str(self._plugin)]),
            Value(**at(*_ENTRY), value={"enabled": True, "hooks": {"allowConversationAccess": True}}),
            McpServer(
                **at("mcp", "servers", NAME, what=tools), home=self.home, host=self.host.name, is_wanted=not exposure
            ),
        ]
        if config.is_off(*(ban := (*_ENTRY, "hooks", "allowPromptInjection"))):
            edits.append(Value(**at(*ban, what="the ban on the plugin's recall"), value=False, is_wanted=False))
        if config.get(list, "plugins", "allow"):  # An empty list allows every plugin.
            edits.append(Items(**at("plugins", "allow"), items=[NAME]))
        return edits

    def prompt_command(self) -> str:
        with suppress(OSError, ValueError, TypeError):
            return shlex.join(json.loads(self._command_file.read_bytes()))
        return ""

    def connect(self, client: Client) -> Iterator[str]:
        config = Config.load(self._link)
        if self._link.links_sessions:
            links.require_jsonl(config)
        if self._link.publishes and not table.folder_of(config):
            raise MemshareError(
                f"{self._link.config} does not use {table.PLUGIN}, so there is no table. Use --no-publish."
            )
        agents = ", ".join(f"{id} ({agent.workspace})" for id, agent in config.agents().items())
        yield f"Found OpenClaw in {self.folder}, with the agents {agents}."
        yield from super().connect(client)

    def record(self, client: Client) -> Iterator[str]:
        config = Config.load(self._link)
        if exposure := Audience(config).exposure():
            yield f"The MCP tools are not registered, since {exposure}."
        result = client.call(operations.connect, asdict(self._link), shell_variables(self._link))
        reading = f", and is reading {count(result['unread'], 'more conversation')}" if result["unread"] else ""
        yield (
            f"Your coding agents now recall from your direct conversations, {count(result['notes'], 'note')} "
            f"and {count(result['rows'], 'table row')}{reading}."
        )
        yield from result["skipped"]
        yield "OpenClaw recalls from every project that is not excluded, in your direct conversations only."
        if self._link.links_sessions:
            yield f"Session files are linked in {links.folder_of(self.folder)}, where any of its agents can read them."
        if table.folder_of(config):
            yield from _about_publishing(config, result)
        yield from (f"Warning: {warning}" for warning in (*Audience(config).warnings(), *result["problems"]))

    def withdraw(self, client: Client) -> Iterator[str]:
        if self.host.is_connected(self.home):
            client.call(operations.disconnect)
            yield ("Took back the published memories. " if self._link.publishes else "") + "Restart OpenClaw's gateway."
            yield "Its conversations stay stored and are no longer recalled. `memshare forget --openclaw` erases them."

    def advice(self, client: Client) -> Iterator[str]:
        yield "Restart OpenClaw's gateway so that it loads the plugin."

    def inspect(self, client: Client) -> str:
        config = Config.load(self._link)
        if config.is_off("plugins", "enabled"):
            raise MemshareError(f"In {self._link.config}, plugins.enabled is false. Remove it.")
        if NAME in config.get(list, "plugins", "deny"):
            raise MemshareError(f"In {self._link.config}, plugins.deny lists {NAME}. Remove it.")
        client.call(operations.poll_openclaw)
        if problems := self.host.problems(self.home):
            raise MemshareError(" ".join(problems))
        skips = [each["message"] for each in skipped.report(Database(self.home))]
        return " ".join([self._link.state, *Audience(config).warnings(), *skips])


def shell_variables(link: Connection | None) -> dict[str, str]:
    with suppress(MemshareError):  # The server meets the same problem, and reports it.
        if link and link.publishes:
            return {name: os.environ[name] for name in Endpoint(Config.load(link), {}).variables if name in os.environ}
    return {}


def _chosen(known: Connection | None, options: Mapping[str, Any] | None) -> Connection:
    """Return the installation that is meant. An option that is not given stays as it was last given."""
    if options is None:
        return known or connection.find()
    is_known = known and os.path.isdir(known.state)
    is_named = options.get("profile") or any(os.environ.get(f"OPENCLAW_{x}") for x in ("HOME", "PROFILE", "STATE_DIR"))
    link = known if known and is_known and not is_named else connection.find(options.get("profile"))
    if known and is_known and known.state != link.state:
        raise MemshareError(f"The OpenClaw in {known.state} is connected. Run `memshare disconnect openclaw` first.")
    last = known or link
    publishes, links_sessions = (
        options.get("publish", last.publishes),
        options.get("link_sessions", last.links_sessions),
    )
    return replace(link, publishes=publishes, links_sessions=links_sessions)


def _about_publishing(config: Config, result: operations.Connected) -> Iterator[str]:
    try:
        host = Endpoint(config, os.environ).host
    except MemshareError:
        host = "its embedding endpoint"
    risk = f"sends their text to {host}, and lets {table.PLUGIN} recall them in any chat, groups included"
    if not config.connection.publishes:
        yield f"Memories can also be published into {table.PLUGIN}'s table. That {risk}. To turn it on:"
        yield "  memshare connect openclaw --publish"
        return
    yield f"Publishing is on, with {count(result['published'], 'memory', 'memories')} so far. It {risk}."
    try:
        Endpoint(config, {}).key()
    except MemshareError as error:
        if not result["problems"]:
            yield f"Warning: the key is known only until memshare's server next exits. {error}"
