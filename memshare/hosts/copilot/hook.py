"""Copilot's side of a hook's own process. See `hosts.hook.HostHook`."""

import _json
import os

from memshare.hook.hook_client import Call, field

SESSIONS, TRANSCRIPT = "session-state", "events.jsonl"  # A transcript is SESSIONS/ID/TRANSCRIPT in Copilot's folder.
SHELL_VARIABLES = ("COPILOT_AGENT_SESSION_ID",)
_KINDS = {
    "session-start": "start",
    "prompt": "prompt",
    "tool": "tool",
    "subagent-start": "subagent",
    "compact": "start",
    "stop": "stop",
    "session-end": "end",
}


def accept(name: str, payload: bytes, environment: dict[str, str]) -> Call | None:
    """Accept an event that has the variable which Copilot sets only for its hooks. Editors read the same hook files."""
    kind, speaker = _KINDS[name], field(payload, "sessionId")
    if not speaker or "COPILOT_PROJECT_DIR" not in environment:
        return None
    if kind == "tool" and _has_failed(payload):
        kind = "failure"
    # A subagent has a session id of its own, but writes to its parent's transcript.
    transcript = "" if name == "tool" else field(payload, "transcriptPath")
    folder = environment.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")
    transcript = transcript or os.path.join(folder, SESSIONS, field(payload, "parentAgentId") or speaker, TRANSCRIPT)
    session = os.path.basename(os.path.dirname(transcript))
    if session != speaker and not (kind in ("subagent", "failure") and os.path.isdir(os.path.dirname(transcript))):
        return None
    return Call(kind, session, transcript, {"transcript": transcript, "hook": name})


def notice(message: str) -> bytes:
    return b'{"type":"progress","message":%s}\n' % _json.encode_basestring_ascii(message).encode()


def caller_in(environment: dict[str, str]) -> dict[str, str]:
    return {"session": environment.get("COPILOT_AGENT_SESSION_ID", "")}


def _has_failed(payload: bytes) -> bool:
    """Tell whether a result ends in an exit code other than 0. To Copilot, the call is a success all the same."""
    _, found, rest = payload.partition(b'"textResultForLlm"')[2].rpartition(b" with exit code ")
    code = rest[:20].partition(b'>"')[0]
    return bool(found) and code != b"0" and code.removeprefix(b"-").isdigit()
