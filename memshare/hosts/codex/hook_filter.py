"""Decide in the hook's own process whether an event of Codex's is worth a call to the server.

Codex has no event for a failure, and runs the hook after every command. So this imports nothing that takes time.
"""

import os

from memshare.hook.hook_client import field

# The command's line is nearly always the last. It holds the output, of which Codex keeps up to a megabyte.
_LOOK_BACK_BYTES = (1 << 16, 8 << 20)
_EXIT_CODE = b'"exit_code":'


def is_wanted(kind: str, payload: bytes) -> bool:
    """Refuse a command that succeeded, and any session with no rollout, such as that of Codex's own memory agent."""
    if not (rollout := field(payload, "transcript_path")):
        return False
    return kind != "failure" or has_failed(rollout, field(payload, "tool_use_id"))


def has_failed(rollout: str, call: str) -> bool:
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
