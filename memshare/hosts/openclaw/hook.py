"""OpenClaw's side of a hook's own process. See `hosts.hook.HostHook`."""

from memshare.hook.hook_client import Call, field

SHELL_VARIABLES = ("OPENCLAW_SHELL",)  # No variable names the session.


def accept(name: str, payload: bytes, environment: dict[str, str]) -> Call | None:
    """Accept every call. Only our own plugin knows the command, so no other agent can come upon it."""
    return Call(name, field(payload, "sessionId"))


def notice(message: str) -> bytes:
    return b""


def caller_in(environment: dict[str, str]) -> dict[str, str]:
    return {}
