"""Find out whether the user has trusted our hooks. Codex runs none until they have, and only they may do it."""

import os
import re
import shutil
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from memshare import __version__
from memshare.hosts.installer import steps
from memshare.hosts.installer.hooks import Hooks
from memshare.lenient_json import dig

_PATIENCE_SECONDS = 20
_WORD_BREAK = re.compile("(?<=.)(?=[A-Z])")
_LISTING = 2  # The id of the request.


def default_folder() -> Path:
    return Path.home() / ".codex"


def untrusted(hooks: Hooks, config: dict[str, Any]) -> list[str]:
    """Return the events whose hook of ours Codex would not run."""
    running = _as_codex_says(hooks.path.parent)
    running = _as_recorded(config) if running is None else running
    return [
        event
        for event, group, place, _ in hooks.located(steps.read(hooks.path))
        if f"{hooks.path}:{_WORD_BREAK.sub('_', event).lower()}:{group}:{place}" not in running
    ]


def _as_recorded(config: dict[str, Any]) -> set[str]:
    """Go by the approvals in config.toml. That misses a hook which has changed since it was approved."""
    states = dig(config, dict, "hooks", "state").items()
    return {key for key, state in states if dig(state, str, "trusted_hash") and state.get("enabled") is not False}


def _as_codex_says(folder: Path) -> set[str] | None:
    """Ask the `codex` on PATH. Return None if there is none, or if it gives no answer."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        if program := shutil.which("codex"):
            listed = _list_hooks(program, folder)["result"]["data"][0]["hooks"]
            return {hook["key"] for hook in listed if hook["enabled"] and hook["trustStatus"] in ("trusted", "managed")}
    return None


def _list_hooks(program: str, folder: Path) -> Any:
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "memshare", "version": __version__}}},
        {"method": "initialized"},
        {"id": _LISTING, "method": "hooks/list", "params": {"cwds": [str(folder)]}},
    ]
    pipe, environment = subprocess.PIPE, {**os.environ, "CODEX_HOME": str(folder)}
    if folder == default_folder():  # Codex resolves a symlink only in the variable.
        del environment["CODEX_HOME"]
    command = [program, "app-server"]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    ) as server:
        assert server.stdin
        assert server.stdout
        timer = threading.Timer(_PATIENCE_SECONDS, server.terminate)
        timer.start()
        try:
            # It exits when its input ends, without answering, so that stays open until the answer is in.
            server.stdin.write(b"".join(orjson.dumps(request) + b"\n" for request in requests))
            server.stdin.flush()
            return next((reply for reply in map(orjson.loads, server.stdout) if reply.get("id") == _LISTING), None)
        finally:
            timer.cancel()
            server.terminate()
