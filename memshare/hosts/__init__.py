"""The agents that memshare serves. Each has a folder here, with a `hook.py` and a `host.py`. See base.py."""

# The first is the default: `install-hooks` connects it, and the names of its hooks have no prefix.
NAMES = (
    "claude-code",
    "codex",
    "copilot",
    "openclaw",
    "opencode",
)
