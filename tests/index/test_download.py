"""Fetching a model from a mirror and through a SOCKS proxy, both on loopback."""

import hashlib
import json
import select
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

COMMIT = "a" * 40
FILES = {"config.json": b"{}", "model.safetensors": b"weights"}
FETCH = """from memshare.index.embedding import cache
print((cache.fetch("acme/small") / "model.safetensors").read_text())"""


class Mirror(BaseHTTPRequestHandler):
    """Passes on the hub's word that a file is stored in Xet, as a plain mirror does, but cannot serve Xet."""

    def do_HEAD(self):
        name = self.path.partition("?")[0].rpartition("/")[2]
        if "/tree/" in self.path:
            listed = [{"type": "file", "path": path, "size": len(data), "oid": path} for path, data in FILES.items()]
        else:
            listed = {"id": "acme/small", "sha": COMMIT, "siblings": [{"rfilename": path} for path in FILES]}
        content = FILES.get(name) or json.dumps(listed).encode()
        self.send_response(404 if "xet" in self.path else 200)
        self.send_header("Content-Length", len(content))
        self.send_header("ETag", digest := hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-Xet-Hash", digest)
        self.send_header("X-Xet-Refresh-Route", f"http://127.0.0.1:{self.server.server_port}/xet")
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


class Socks(StreamRequestHandler):
    """A SOCKS5 proxy that connects every request to the mirror."""

    rbufsize = 0

    def handle(self):
        self.request.recv(512)
        self.wfile.write(b"\x05\x00")
        self.request.recv(512)
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.mirror) as mirror:
            other = {mirror: self.request, self.request: mirror}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def mirror():
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Mirror)) as mirror:
        yield mirror


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


@pytest.fixture
def fetch(tmp_path):
    def fetch(**variables):
        environment = {"HOME": str(tmp_path), **variables}
        return subprocess.run(
            [sys.executable, "-c", FETCH], env=environment, capture_output=True, text=True, timeout=60
        )

    return fetch


def test_a_mirror_serves_the_weights_too(fetch, mirror):
    done = fetch(HF_ENDPOINT=f"http://127.0.0.1:{mirror.server_port}")
    assert done.stdout == "weights\n", done.stderr


@pytest.mark.parametrize(("variable", "scheme"), [("ALL_PROXY", "socks5"), ("all_proxy", "socks")])
def test_a_socks_proxy_is_used(fetch, mirror, closed_port, variable, scheme):
    with serving(ThreadingTCPServer(("127.0.0.1", 0), Socks)) as proxy:
        proxy.mirror = mirror.server_address
        address = f"{scheme}://127.0.0.1:{proxy.server_address[1]}"
        done = fetch(HF_ENDPOINT=f"http://127.0.0.1:{closed_port}", **{variable: address})
    assert done.stdout == "weights\n", done.stderr


def test_a_failure_names_its_cause_and_no_password(fetch, closed_port):
    address = f"127.0.0.1:{closed_port}"
    done = fetch(HF_ENDPOINT=f"http://{address}", ALL_PROXY=f"socks4://me:hunter2@{address}")
    message = done.stderr.splitlines()[-1]
    assert ("could not be fetched" in message, "socks4" in message, "hunter2" in message) == (True, True, False)
