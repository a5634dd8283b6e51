"""Codex's side of a hook's own process. See `hosts.hook.HostHook`."""

import os

from memshare.hook.hook_client import Call, field, system_message

SHELL_VARIABLES = ("CODEX_SESSION_ID", "CODEX_THREAD_ID")
_KINDS = {
    "session-start": "start",
    "prompt": "prompt",
    "command": "tool",
    "subagent-start": "subagent",
    "stop": "stop",
    "session-end": "end",
}
# The command's line is nearly always the last. It holds the output, of which Codex keeps up to a megabyte.
_LOOK_BACK_BYTES = (1 << 16, 8 << 20)
_EXIT_CODE = b'"exit_code":'

notice = system_message


def accept(name: str, payload: bytes, environment: dict[str, str]) -> Call | None:
    """Accept an event that names a rollout. There is none under --ephemeral, or for Codex's own memory agent."""
    kind, rollout = _KINDS[name], field(payload, "transcript_path")
    if not is_rollout(rollout):
        return None
    if kind == "tool" and _has_failed(rollout, field(payload, "tool_use_id")):
        kind = "failure"  # Codex has no event of its own for that.
    return Call(kind, field(payload, "session_id"), rollout)


def caller_in(environment: dict[str, str]) -> dict[str, str]:
    return {"session": environment.get("CODEX_SESSION_ID") or environment.get("CODEX_THREAD_ID", "")}


def is_rollout(path: str) -> bool:
    return os.path.basename(path).startswith("rollout-") and path.endswith((".jsonl", ".jsonl.zst"))


def _has_failed(rollout: str, call: str) -> bool:
    """Tell whether the rollout has the command, with an exit code other than 0. The event itself lacks the code."""
    try:
        with open(rollout.encode(errors="surrogateescape"), "rb") as file:
            size = file.seek(0, os.SEEK_END)
            for length in _LOOK_BACK_BYTES:
                file.seek(max(0, size - length))
                # Quotes are escaped inside a text, so no output can pass for either key.
                _, found, rest = file.read().rpartition(b'"id":"%s"' % call.encode(errors="replace"))
                if found:
                    code = rest.partition(b"\n")[0].partition(_EXIT_CODE)[2]
                    return bool(code) and not code.startswith((b"0", b"null"))
    except (OSError, ValueError):
        pass
    return False
