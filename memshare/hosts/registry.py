"""The hosts that memshare knows. Code outside `hosts` reaches them only through this module."""

from collections.abc import Callable, Mapping

from memshare.hosts.base import Host
from memshare.hosts.claude_code import accounts
from memshare.hosts.claude_code.host import ClaudeCode
from memshare.hosts.codex.host import Codex
from memshare.hosts.openclaw.host import OpenClaw
from memshare.llm.backend import Backend
from memshare.llm.claude import Claude
from memshare.privacy.policy import Destination, Logins
from memshare.store.database import Database

DEFAULT: Host = ClaudeCode()
HOSTS: dict[str, Host] = {host.name: host for host in (DEFAULT, Codex(), OpenClaw())}
# The default host's client is also the language model, unless the user names an endpoint.
LOGINS: Logins = accounts


def of_project(id: str) -> Host:
    """Return the host that a prompt in this project would come from."""
    return next((host for host in HOSTS.values() if host.project and host.project == id), DEFAULT)


def title_for(asker: Host | None, agent: str) -> str:
    """Return what to call an agent, given by name or by the origin of its notes, when another is shown its words.

    A chat host goes by the name of its project.
    """
    host = next((host for host in HOSTS.values() if agent in (host.name, *host.mirrors)), None)
    return host.title if host and not host.project and host is not (asker or DEFAULT) else ""


def login_obstacle(destination: Destination, environment: Mapping[str, str]) -> str | None:
    """Say why sessions that start with these variables would not be sent to the destination, if that is so."""
    if not destination.is_login:
        return None
    return accounts.obstacle(accounts.of_folder(destination.config_folder, environment))


def backend(database: Database, destination: Destination, is_cancelled: Callable[[], bool]) -> Backend:
    from memshare.llm.openai import OpenAi  # Its HTTP library is slow to import.

    if destination.is_login:
        return Claude(database, destination.settings, destination.config_folder, is_cancelled)
    return OpenAi(destination.settings)
