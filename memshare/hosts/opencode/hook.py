"""OpenCode's side of a hook's own process. See `hosts.hook.HostHook`."""

import os

from memshare.hook.hook_client import Call, field, system_message

SHELL_VARIABLES = ("OPENCODE_SESSION_ID", "OPENCODE_TERMINAL")  # A command typed after `!` has only the second.
SUFFIX = ".opencode"  # A session's transcript goes by the made-up path DATABASE/SESSION.opencode.

notice = system_message


def accept(name: str, payload: bytes, environment: dict[str, str]) -> Call | None:
    """Accept every call. Only our own plugin knows the command, so no other agent can come upon it."""
    session = field(payload, "session_id")
    path = transcript(database(environment), session)
    return Call(field(payload, "kind"), session, path, {"transcript": path})


def caller_in(environment: dict[str, str]) -> dict[str, str]:
    """A subagent has a session of its own, but what it does counts for the one that the user sees."""
    if not (session := environment.get("OPENCODE_SESSION_ID")):  # The plugin does not give this to a hook.
        return {}
    from memshare.hosts.opencode import store

    return {"session": store.main_session(database(environment), session)}


def database(environment: dict[str, str]) -> str:
    data = environment.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.realpath(os.path.join(data, "opencode", environment.get("OPENCODE_DB") or "opencode.db"))


def transcript(database: str, session: str) -> str:
    return os.path.join(database, session + SUFFIX)
