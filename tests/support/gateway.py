"""A real OpenClaw gateway in a scratch home, on loopback, with the mock API for its model."""

import json
import os
import signal
import socket
import subprocess
import uuid
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.sandbox import CACHE, eventually

INSTALLED = CACHE / "openclaw"
_TOKEN = "dummy-token"
_QUIET = ("DISABLE_BONJOUR", "NO_AUTO_UPDATE", "OFFLINE", "SKIP_CHANNELS")


class Gateway:
    def __init__(self, box, api, package=INSTALLED / "node_modules" / "openclaw"):
        self._box, self._api, self._package, self._process = box, api, package, None
        self.log = box.root / "gateway.log"
        version = json.loads((package / "package.json").read_text())["version"]
        self.keeps_jsonl = [int(part) for part in version.split(".")[:2]] < [2026, 8]
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        model = {"id": "m1", "name": "m1", "contextWindow": 200000, "maxTokens": 4096}
        provider = {"baseUrl": f"{api.url}/v1", "apiKey": "dummy", "api": "openai-completions", "models": [model]}
        self.config = {
            "update": {"checkOnStart": False},
            "discovery": {"mdns": {"mode": "off"}},
            "logging": {"file": str(box.root / "openclaw.log")},
            "browser": {"enabled": False},
            "gateway": {
                "mode": "local",
                "bind": "loopback",
                "port": self._port,
                "auth": {"mode": "token", "token": _TOKEN},
                "controlUi": {"enabled": False},
            },
            "models": {
                "mode": "replace",
                "providers": {"mock": provider},
                "pricing" if self.keeps_jsonl else "catalogRefresh": {"enabled": False},
            },
            "agents": {
                "defaults": {"model": {"primary": "mock/m1"}, "skipBootstrap": True, "heartbeat": {"every": "0m"}}
            },
            "plugins": {"allow": ["memory-core"]},
        }

    def start(self):
        switches = ["DO_NOT_TRACK", *(f"OPENCLAW_{name}" for name in _QUIET)]
        environment = {
            **self._box.env,
            **dict.fromkeys(switches, "1"),
            "PATH": f"{INSTALLED}/node/bin:{self._box.env['PATH']}",
            "TMPDIR": str(self._box.root),
        }
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                [INSTALLED / "node/bin/node", self._package / "openclaw.mjs", "gateway", "run"],
                cwd=self._box.home,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        eventually(lambda: self._process.poll() is not None or "[gateway] ready" in self.log.read_text(), 240)
        assert "[gateway] ready" in self.log.read_text(), self.log.read_text()

    def stop(self):
        if self._process and self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def say(self, message, key="agent:main:main"):
        """Send a message as the web chat does, and wait for the end of the turn."""
        run = uuid.uuid4().hex
        with self._connected() as client:
            _call(client, "chat.send", {"sessionKey": key, "idempotencyKey": run, "message": message})
            end = _next(client, lambda frame: _has_ended(frame, run))
        assert end["payload"]["state"] == "final", end
        # JSONL releases say "final" at once of a message that they have only queued behind the last turn.
        assert eventually(lambda: not self._api.replies and message in self._api.last_sent(), 60)

    def call(self, method, **parameters):
        with self._connected() as client:
            return _call(client, method, parameters)

    @contextmanager
    def _connected(self):
        identity = {"id": "gateway-client", "version": "0", "platform": "linux", "mode": "backend"}
        rights = {"role": "operator", "scopes": ["operator.admin"], "auth": {"token": _TOKEN}}
        with connect(f"ws://127.0.0.1:{self._port}", proxy=None, max_size=None, open_timeout=60) as client:
            _next(client, lambda frame: frame.get("event") == "connect.challenge")
            _call(client, "connect", {"minProtocol": 3, "maxProtocol": 4, "client": identity, **rights})
            yield client


def _call(client, method, parameters):
    client.send(json.dumps({"type": "req", "id": method, "method": method, "params": parameters}))
    answer = _next(client, lambda frame: frame["type"] == "res")
    assert answer["ok"], answer
    return answer["payload"]


def _next(client, is_wanted):
    while not is_wanted(frame := json.loads(client.recv(timeout=120))):
        pass
    return frame


def _has_ended(frame, run):
    payload = frame.get("payload") or {}
    return frame.get("event") == "chat" and payload["runId"] == run and payload["state"] in ("final", "error")
