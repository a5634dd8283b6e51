"""Claude Code's side of a hook's own process. See `hosts.hook.HostHook`."""

import os

from memshare.hook.hook_client import Call, field, system_message

SHELL_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CLAUDECODE", "CLAUDE_PROJECT_DIR")  # Old releases lack the first.
_KINDS = {
    "session-start": "start",
    "prompt": "prompt",
    "choose": "choose",
    "tool-failure": "failure",
    "subagent-start": "subagent",
    "stop": "stop",
    "session-end": "end",
}
# The client sets the first under --no-session-persistence. The user sets the second, to the same effect.
_UNSAVED = ("CLAUDE_CODE_STARTER_SAVES_NOTHING", "CLAUDE_CODE_SKIP_PROMPT_HISTORY")

PROCESS, ENTRY_POINT = "CLAUDE_PID", "CLAUDE_CODE_ENTRYPOINT"  # Recorded with the session, to prove its account.
_UNSET = ("", "0", "false", "no", "off")

notice = system_message


def accept(name: str, payload: bytes, environment: dict[str, str]) -> Call | None:
    session, transcript = field(payload, "session_id"), field(payload, "transcript_path")
    if not _is_from_client(session, transcript, environment):
        return None
    # A channel plugin's list of senders can be moved, as with TELEGRAM_STATE_DIR.
    fields = {key.lower(): value for key, value in environment.items() if key.endswith("_STATE_DIR")}
    fields["process"] = environment.get(PROCESS, "")
    if any(environment.get(key, "").lower() not in _UNSET for key in _UNSAVED):
        fields["unsaved"] = "1"
    fields |= {key: environment.get(key, "") for key in (PROCESS, ENTRY_POINT)}
    return Call(_KINDS[name], session, transcript, fields)


def caller_in(environment: dict[str, str]) -> dict[str, str]:
    session, folder = environment.get("CLAUDE_CODE_SESSION_ID", ""), environment.get("CLAUDE_PROJECT_DIR", "")
    return {"session": session, "folder": folder, "process": str(os.getppid())}


def _is_from_client(session: str, transcript: str, environment: dict[str, str]) -> bool:
    """Tell whether Claude Code itself sent the event. An agent that it has started inherits its variables."""
    if named := environment.get("CLAUDE_CODE_SESSION_ID"):
        return session == named
    # Older releases name no session in a variable.
    folders, name = os.path.split(transcript)
    is_own_file = name == f"{session}.jsonl" and os.path.basename(os.path.dirname(folders)) == "projects"
    return is_own_file and ENTRY_POINT in environment
