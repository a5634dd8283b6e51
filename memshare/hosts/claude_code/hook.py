"""Claude Code's side of a hook's own process. See `hosts.hook.HostHook`."""

import os

from memshare.hook import variables
from memshare.hook.hook_client import Call, field, system_message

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

CONFIG_FOLDER = "CLAUDE_CONFIG_DIR"
# These decide which provider Claude Code talks to, and as whom.
PROVIDER = """ANTHROPIC_BASE_URL ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_UNIX_SOCKET ANTHROPIC_BEDROCK_BASE_URL
    ANTHROPIC_BEDROCK_MANTLE_BASE_URL ANTHROPIC_AWS_BASE_URL ANTHROPIC_VERTEX_BASE_URL ANTHROPIC_FOUNDRY_BASE_URL
    CLAUDE_CODE_USE_GATEWAY""".split()
CLOUDS = """CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_MANTLE CLAUDE_CODE_USE_ANTHROPIC_AWS CLAUDE_CODE_USE_VERTEX
    CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD CLAUDE_CODE_USE_FOUNDRY""".split()
LOGIN = """ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN ANTHROPIC_PROFILE ANTHROPIC_ORGANIZATION_ID
    CLAUDE_SECURESTORAGE_CONFIG_DIR""".split()
CLOUD_LOGIN = """AWS_PROFILE AWS_ACCESS_KEY_ID AWS_BEARER_TOKEN_BEDROCK ANTHROPIC_AWS_WORKSPACE_ID
    GOOGLE_APPLICATION_CREDENTIALS ANTHROPIC_VERTEX_PROJECT_ID ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID
    ANTHROPIC_FOUNDRY_RESOURCE ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_FOUNDRY_AUTH_TOKEN""".split()
_ACCOUNT_VARIABLES = frozenset([*PROVIDER, *CLOUDS, *LOGIN, *CLOUD_LOGIN])
_UNSET = ("", "0", "false", "no", "off", "https://api.anthropic.com")

notice = system_message


def accept(name: str, payload: bytes, environment: dict[str, str]) -> Call | None:
    session, transcript = field(payload, "session_id"), field(payload, "transcript_path")
    if not _is_from_client(session, transcript, environment):
        return None
    # A channel plugin's list of senders can be moved, as with TELEGRAM_STATE_DIR.
    fields = {key.lower(): value for key, value in environment.items() if key.endswith("_STATE_DIR")}
    if any(environment.get(key, "").lower() not in _UNSET for key in _UNSAVED):
        fields["unsaved"] = "1"
    return Call(_KINDS[name], session, transcript, fields)


def whereabouts(environment: dict[str, str]) -> dict[str, str]:
    session, folder = environment.get("CLAUDE_CODE_SESSION_ID", ""), environment.get("CLAUDE_PROJECT_DIR", "")
    return {"session": session, "folder": folder}


def _is_from_client(session: str, transcript: str, environment: dict[str, str]) -> bool:
    """Tell whether Claude Code itself sent the event. An agent that it has started inherits its variables."""
    if named := environment.get("CLAUDE_CODE_SESSION_ID"):
        return session == named
    # Older releases name no session in a variable.
    folders, name = os.path.split(transcript)
    is_own_file = name == f"{session}.jsonl" and os.path.basename(os.path.dirname(folders)) == "projects"
    return is_own_file and "CLAUDE_CODE_ENTRYPOINT" in environment


def account_variables(environment: dict[str, str]) -> dict[str, str]:
    """Return the variables that choose Claude Code's account, as digests. One that has no effect is left empty."""
    digests = {CONFIG_FOLDER: environment[CONFIG_FOLDER]} if CONFIG_FOLDER in environment else {}
    for name in _ACCOUNT_VARIABLES.intersection(environment):
        value = environment[name].strip().rstrip("/")
        digests[name] = "" if value.lower() in _UNSET else "on" if name in CLOUDS else variables.digest(value)
    return digests
