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

        def accept(self, name: str, payload: bytes, environment: dict[str, str]) -> Call | None:
            """Return the call, if it provably comes from this host. `name` is the hook's, without the prefix."""

        def notice(self, message: str) -> bytes:
            """Return the reply that shows the user a message, or nothing if the host has no such reply."""

        def whereabouts(self, environment: dict[str, str]) -> dict[str, str]:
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

    A command names no host, and may be run by any agent. One agent's variables are inherited by another that it starts.
    """
    places = [_hook_of(each).whereabouts(environment) for each in ([host] if host else NAMES)]
    place = next((each for each in places if each.get("session")), places[0])
    return {"host": host, "session": "", "folder": "", **place, **variables.of(environment, place.get("folder", ""))}


def module_name(host: str, module: str) -> str:
    return f"{__package__}.{host.replace('-', '_')}.{module}"


def _hook_of(host: str) -> "HostHook":
    __import__(name := module_name(host, "hook"))  # `importlib` takes a millisecond to import.
    return sys.modules[name]
