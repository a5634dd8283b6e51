"""Serve memshare's MCP tools, or stand in for their server until it can run.

The client does not try a server that has exited again for 15 minutes, even in new sessions. So the stand-in answers
with no tools, and passes the session on to the real server once the environment is ready.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
import time
from typing import IO, Any

from plugin import build, settings_hooks, state

_SERVER = [state.PYTHON, "-I", "-m", "memshare", "mcp", "--claude-code"]
_METHOD_NOT_FOUND = -32601


def serve() -> None:
    if _can_serve():
        os.execv(state.PYTHON, _SERVER)
    stand_in = _StandIn()
    for line in sys.stdin.buffer:
        stand_in.receive(line)
    os._exit(0)  # This closes the real server's input, which ends it.


def _can_serve() -> bool:
    return state.is_ready() and not settings_hooks.find() and not build.is_running()


class _StandIn:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._server_input: IO[bytes] | None = None

    def receive(self, line: bytes) -> None:
        with self._lock:
            if self._server_input:
                self._server_input.write(line)
                self._server_input.flush()
                return
            try:
                request = json.loads(line)
                reply = {"id": request["id"], **self._answer(request)}
            except (ValueError, KeyError, TypeError):  # It is a notification, or no request at all.
                return
            _send(sys.stdout.buffer, reply)

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if request["method"] == "initialize":
            result = {
                "protocolVersion": request["params"]["protocolVersion"],
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": {"name": "memshare", "version": "0"},
            }
            threading.Thread(target=self._hand_over, args=[request], daemon=True).start()
            return {"result": result}
        if request["method"] in ("tools/list", "ping"):
            return {"result": {"tools": []} if request["method"] == "tools/list" else {}}
        return {"error": {"code": _METHOD_NOT_FOUND, "message": "memshare's tools are not ready yet."}}

    def _hand_over(self, initialize: dict[str, Any]) -> None:
        """Wait for the environment, repeat the handshake with the real server, then relay what it says."""
        while not _can_serve():
            time.sleep(1)
        server = subprocess.Popen(_SERVER, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert server.stdin
        assert server.stdout
        _send(server.stdin, initialize)
        if not server.stdout.readline():
            return
        _send(server.stdin, {"method": "notifications/initialized"})
        with self._lock:
            self._server_input = server.stdin
            _send(sys.stdout.buffer, {"method": "notifications/tools/list_changed"})
        for line in server.stdout:
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
        os._exit(server.wait())


def _send(stream: IO[bytes], message: dict[str, Any]) -> None:
    stream.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    stream.flush()
