"""What a hook or a command must know of the hosts, before it has reached the server.

Every hook imports this module, so it holds data and imports nothing that takes time.
"""

import os

from memshare.hook import hook_client, variables

# Maps the argument in a hook's command to its host, the kind of event, and the field that names the session.
HOOKS = {
    "session-start": ("claude-code", "start", "session_id"),
    "prompt": ("claude-code", "prompt", "session_id"),
    "tool-failure": ("claude-code", "failure", "session_id"),
    "subagent-start": ("claude-code", "subagent", "session_id"),
    "stop": ("claude-code", "stop", "session_id"),
    "session-end": ("claude-code", "end", "session_id"),
    "codex-session-start": ("codex", "start", "session_id"),
    "codex-prompt": ("codex", "prompt", "session_id"),
    "codex-command": ("codex", "failure", "session_id"),
    "codex-subagent-start": ("codex", "subagent", "session_id"),
    "codex-stop": ("codex", "stop", "session_id"),
    "codex-session-end": ("codex", "end", "session_id"),
    "openclaw-prompt": ("openclaw", "prompt", "sessionId"),
}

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


def run(name: str) -> None:
    host, kind, session_field = HOOKS[name]
    environment = dict(os.environ)
    if host == "codex":
        from memshare.hosts.codex.hook_filter import is_wanted

        hook_client.run(kind, session_field, caller(environment, host), environment, is_wanted)
    else:
        hook_client.run(kind, session_field, caller(environment, host), environment)


def caller(environment: dict[str, str], host: str = "") -> dict[str, str]:
    """Return the fields of a request that say who asks: the agent, its session and the variables that matter."""
    settings = {name: value for name, value in environment.items() if name.startswith(variables.PREFIX)}
    session, folder = environment.get("CLAUDE_CODE_SESSION_ID", ""), environment.get("CLAUDE_PROJECT_DIR", "")
    if host == "codex":  # It may have been started by Claude Code, whose session is not its own.
        session = folder = ""
    elif not host and not session:  # The command may be one that Codex runs.
        session = environment.get("CODEX_SESSION_ID") or environment.get("CODEX_THREAD_ID", "")
    return {"host": host, "session": session, "folder": folder, **settings, **account_variables(environment)}


def account_variables(environment: dict[str, str]) -> dict[str, str]:
    """Return the variables that choose Claude Code's account, as digests. One that has no effect is left empty."""
    digests = {CONFIG_FOLDER: environment[CONFIG_FOLDER]} if CONFIG_FOLDER in environment else {}
    for name in _ACCOUNT_VARIABLES.intersection(environment):
        value = environment[name].strip().rstrip("/")
        digests[name] = "" if value.lower() in _UNSET else "on" if name in CLOUDS else variables.digest(value)
    return digests
