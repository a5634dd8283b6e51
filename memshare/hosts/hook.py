"""Find out which agent runs a hook or a command, before the server is reached.

Every hook imports this module and its host's `hook.py`, so neither may import anything that takes time.
"""

import os
import sys

from memshare.hook import hook_client, layout, transport, variables
from memshare.hook.hook_client import Call
from memshare.hosts import NAMES

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from typing import Protocol

    class HostHook(Protocol):
        """What a host's `hook.py` defines."""

        SHELL_VARIABLES: tuple[str, ...]  # The host sets at least one of these for each command that it runs.

        def accept(self, name: str, payload: bytes, environment: dict[str, str]) -> Call | None:
            """Return the call, if it provably comes from this host. `name` is the hook's, without the prefix."""

        def notice(self, message: str) -> bytes:
            """Return the reply that shows the user a message, or nothing if the host has no such reply."""

        def caller_in(self, environment: dict[str, str]) -> dict[str, str]:
            """Return the `session` and `folder` of a process that the host has started, as far as they are known."""


def run(name: str) -> None:
    """Run a hook, such as "prompt" or "HOST-prompt". Other agents run hooks that they find, and get nothing."""
    host = next((each for each in NAMES[1:] if name.startswith(f"{each}-")), NAMES[0])
    environment, own = dict(os.environ), _hook_of(host)
    payload = hook_client.read_input(environment)
    if hook_client.field(payload, "session_id") == transport.PROBE_SESSION:
        call: Call | None = Call("prompt", transport.PROBE_SESSION)
    else:
        call = own.accept(name.removeprefix(f"{host}-"), payload, environment)
    # A running session may keep its hooks after `disconnect`. The default host drops them at once.
    if call and (host == NAMES[0] or os.path.exists(layout.connection_file(layout.data_folder(), host))):
        fields = {**caller(environment, host), "session": call.session, **call.fields}
        hook_client.run(call, payload, fields, environment, own.notice)


def caller(environment: dict[str, str], host: str = "") -> dict[str, str]:
    """Return the fields of a request that say who asks: the agent, its session and the variables that matter.

    A hook or an MCP server names its host. A command names none, and may be run by any agent or by the user.
    """
    runner = host or _running_agent(environment)
    known = _hook_of(runner).caller_in(environment) if runner else {}
    return {"host": host, "session": "", "folder": "", **known, **variables.of(environment, known.get("folder", ""))}


def _running_agent(environment: dict[str, str]) -> str:
    """Return the host whose shell runs this process, or "" if there is none or it cannot be told.

    An agent that another has started passes on the variables of both. The inner one's were set last, so on the way up
    through the parent processes they are the first to change.
    """

    def values(host: str, among: dict[str, str]) -> list[str]:
        return [among.get(name, "") for name in _hook_of(host).SHELL_VARIABLES]

    hosts = [host for host in NAMES if any(values(host, environment))]
    if len(hosts) > 1:
        from memshare.system import processes

        for inherited in processes.environments_of_parents():
            if changed := [host for host in hosts if values(host, inherited) != values(host, environment)]:
                hosts = changed
                break
    return hosts[0] if len(hosts) == 1 else ""


def module_name(host: str, module: str) -> str:
    return f"{__package__}.{host.replace('-', '_')}.{module}"


def _hook_of(host: str) -> "HostHook":
    __import__(name := module_name(host, "hook"))  # `importlib` takes a millisecond to import.
    return sys.modules[name]
