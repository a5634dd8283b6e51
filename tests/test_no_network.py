"""memshare attempts no outside connection, and the libraries that it uses report nothing.

strace watches the system calls, so native code is seen too, in every process down to the detached server. It has to
be an ancestor of them all, so each scenario is a function that this file runs as a script.
"""

import asyncio
import json
import re
import shutil
import socket
import subprocess
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.conftest import require
from tests.support.sandbox import CACHE, CHECKOUT, Sandbox
from tests.support.viewer import Viewer

FACT = "The nightly export fails because the disk on the worker fills up."
# Shares no keyword with the fact, so finding it shows that the model ran.
PARAPHRASE = "storage exhausted overnight"
# A user's environment may ask for telemetry, for the sake of other programs.
TELEMETRY_ON = {"ORT_DISABLE_TELEMETRY": "0", "HF_HUB_DISABLE_TELEMETRY": "0", "HF_XET_TELEMETRY_ENABLED": "1"}
# A DNS look-up is either a packet to an internet address, or a request to a local resolver's socket.
INTERNET_ADDRESS = re.compile(r'sin6?_port=htons\((?P<port>\d+)\)[^"]*"(?P<host>[^"]+)"')
RESOLVER_SOCKET = re.compile(r'sun_path="([^"]*(?:resolve|avahi|dbus)[^"]*)"')


@pytest.fixture
def trace(tmp_path):
    """Run a scenario under strace. Return what it printed, and each address that any of its processes tried."""
    require(shutil.which("strace"), "strace")
    log = tmp_path / "strace.log"
    strace = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=connect,sendto,sendmsg,sendmmsg", f"--output={log}"]
    require(subprocess.run([*strace, "true"], capture_output=True).returncode == 0, "permission to use strace")

    def trace(scenario, *arguments):
        command = [*strace, sys.executable, "-m", "tests.test_no_network", scenario.__name__, *map(str, arguments)]
        done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        calls = log.read_text()
        addresses = {f"{match['host']}:{match['port']}" for match in INTERNET_ADDRESS.finditer(calls)}
        return done.stdout.strip(), addresses | set(RESOLVER_SOCKET.findall(calls))

    return trace


def test_a_days_use_attempts_no_outside_connection(model, trace, tmp_path):
    cache = tmp_path / "cache"
    # Where ONNX Runtime keeps a device id and the events that it has yet to upload, for all of a user's programs.
    telemetry = cache / "Microsoft" / "DeveloperTools" / ".onnxruntime"
    telemetry.mkdir(parents=True)
    (telemetry / "of-another-program").touch()
    (cache / "memshare").symlink_to(CACHE / "memshare")

    viewer_address, addresses = trace(use_for_a_day, cache)
    assert addresses == {viewer_address}  # The scenario's own visit to the viewer.
    assert [path.name for path in telemetry.iterdir()] == ["of-another-program"]


def test_preparing_a_model_attempts_no_outside_connection(trace, tmp_path):
    # A bag of words is the quickest model to prepare, and the process that tries to export it loads the same libraries.
    model, cache = tmp_path / "bag", tmp_path / "cache"
    (model / "0_BoW").mkdir(parents=True)
    module = {"idx": 0, "name": "0", "path": "0_BoW", "type": "sentence_transformers.models.BoW"}
    (model / "modules.json").write_text(json.dumps([module]))
    (model / "0_BoW" / "config.json").write_text(json.dumps({"vocab": ["nightly", "export"]}))

    _, addresses = trace(prepare_model, model, cache)
    assert addresses == set()
    assert [path.name for path in cache.iterdir()] == ["memshare"]


def test_attempts_by_a_detached_process_are_seen(trace):
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        ports = [listener.getsockname()[1], receiver.getsockname()[1]]
        _, addresses = trace(reach_from_a_detached_process, *ports)
    assert addresses == {f"127.0.0.1:{port}" for port in ports}


def test_fetching_a_model_asks_for_nothing_else_and_does_not_describe_the_user(tmp_path):
    requests = []

    class EmptyHub(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["User-Agent"]))
            self.send_error(HTTPStatus.NOT_FOUND)

    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub, Sandbox(XDG_CACHE_HOME=str(tmp_path), **TELEMETRY_ON) as box:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        box.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_OFFLINE": "0", "NO_PROXY": "*"}
        box.run("install-hooks", "--no-backfill", MEMSHARE_MODEL="acme/small")
        hub.shutdown()
    assert requests
    for path, user_agent in requests:
        assert "acme/small" in path
        assert not re.search("torch/|agent/", user_agent)


def use_for_a_day(cache):
    """Use each part of a new installation, and print the viewer's address."""
    with Sandbox(XDG_CACHE_HOME=cache, MEMSHARE_LLM="none", **TELEMETRY_ON) as box:
        project = box.project(remote="https://git.invalid/acme/shop.git")
        box.write_session(project, FACT)
        box.run("install-hooks")
        box.run("ingest")
        hold_a_session(box, project)
        run_commands(box, project)
        assert FACT in asyncio.run(search_through_mcp(box, project))
        with Viewer(box) as viewer:
            for page in ("/", "/recalls", "/sessions", "/dreams", "/health/findings"):
                assert viewer.request(page).status == HTTPStatus.OK, page
        print(viewer.host)


def hold_a_session(box, project):
    # detect-secrets can check a key with the service that issued it.
    token = "xoxb-" + "123456789012-123456789012-abcdefghijklmnopqrstuvwx"
    session = box.write_session(
        project, "From now on run the linter before a commit.", f"I will. The bot uses {token}."
    )
    briefing = box.hook("SessionStart", project, session, source="startup")
    assert FACT in briefing + box.recall(project, "why does the nightly export fail?", session)
    box.hook("Stop", project, session)
    box.hook("SessionEnd", project, session)


def run_commands(box, project):
    assert FACT in box.run("search", PARAPHRASE, cwd=project).stdout
    memory = box.report("remember", "Prices are stored in cents.", cwd=project)
    box.run("distill")
    box.run("dream", "--force")
    (hub := box.root / "hub").mkdir()
    box.run("sync", hub)
    box.run("export", box.root / "export.jsonl")
    box.run("import", box.root / "export.jsonl")
    box.run("forget", memory["id"], "--yes")
    box.run("status")
    box.run("doctor")


async def search_through_mcp(box, project):
    from mcp import Client, StdioServerParameters  # Slow to import, and the other scenarios do not need it.

    server = StdioServerParameters(command=box.executable, args=["mcp"], env=box.env, cwd=project)
    async with Client(server) as client:
        result = await client.call_tool("search", {"query": PARAPHRASE})
    return result.content[0].text


def prepare_model(model, cache):
    with Sandbox(XDG_CACHE_HOME=cache, MEMSHARE_MODEL=model, **TELEMETRY_ON) as box:
        box.run("install-hooks", "--no-backfill")
        assert box.report("status")["model"]["ready"]


def reach_from_a_detached_process(tcp_port, udp_port):
    """Open a connection, and send a packet as a DNS look-up does, from a process that outlives this one."""
    script = (
        "import socket, time; time.sleep(0.3);"
        f"socket.create_connection(('127.0.0.1', {tcp_port}));"
        f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'question', ('127.0.0.1', {udp_port}))"
    )
    subprocess.Popen([sys.executable, "-c", script], start_new_session=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
