"""The hosts that memshare knows. Code outside `hosts` reaches them only through this module."""

import os
from importlib import import_module
from pathlib import Path
from typing import cast

from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts import NAMES, hook
from memshare.hosts.base import DefaultHost, Host

HOSTS: dict[str, Host] = {name: import_module(hook.module_name(name, "host")).HOST for name in NAMES}
DEFAULT = cast(DefaultHost, HOSTS[NAMES[0]])
OTHERS = [host for host in HOSTS.values() if host is not DEFAULT]  # `connect` connects these.
OWN_PROJECTS = {host.project for host in HOSTS.values() if host.project}  # These belong to no folder.


def owner_of(transcript: Path) -> Host:
    return next((host for host in OTHERS if host.owns(transcript)), DEFAULT)


def for_mcp_client(home: Home, registered_for: str, client: str) -> Host:
    """Return the host that an MCP client is served as, or raise MemshareError if it gets nothing.

    `registered_for` is the host that the server's command names. With none, the user has set the server up by hand.
    """
    caller = next((host for host in HOSTS.values() if client and client == host.mcp_client), None)
    if not caller and hook.caller(dict(os.environ), DEFAULT.name)["folder"]:  # Its shell has no such variable.
        caller = DEFAULT
    host = HOSTS.get(registered_for) or caller or DEFAULT
    if registered_for == DEFAULT.name and caller is not DEFAULT:  # Other agents read or copy its settings.
        advice = f"Run `{caller.command}`." if caller else "To use them in another agent, add `memshare mcp` to it."
        raise MemshareError(f"These tools were registered for {DEFAULT.title} only. {advice}")
    if host is not DEFAULT and not host.is_connected(home):
        raise MemshareError(f"{host.title} is not connected to memshare. Run `{host.command}`.")
    return host


def of_project(id: str) -> Host:
    """Return the host that a prompt in this project would come from."""
    return next((host for host in HOSTS.values() if host.project and host.project == id), DEFAULT)


def title_for(asker: Host | None, agent: str) -> str:
    """Return what to call an agent, given by name or by the origin of its notes, when another is shown its words.

    A host with a project of its own goes by the name of that.
    """
    host = next((host for host in HOSTS.values() if agent in (host.name, *host.mirrors)), None)
    return host.title if host and not host.project and host is not (asker or DEFAULT) else ""
