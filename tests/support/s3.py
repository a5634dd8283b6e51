"""A real S3 server, SeaweedFS, on the loopback interface."""

import json
import socket
import subprocess
import threading
import urllib.error
import urllib.request
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pyarrow import fs

from tests.support.sandbox import CACHE, eventually

PROGRAM = CACHE / "s3" / "bin" / "weed"
KEY, SECRET = "test-key", "a-made-up-secret-for-tests"
_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


class S3:
    def __init__(self, folder):
        self._folder, self._process = folder, None
        self._ports = dict(zip(_PORTS, _free_ports(len(_PORTS)), strict=True))
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.variables = {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": self.endpoint,
        }
        user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))

    def __enter__(self):
        self.start()
        self._client().create_dir("hub")
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        options = "-ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.ip.bind=127.0.0.1 -s3.port.iceberg=0 -s3.config=s3.json"
        options += " -dir=. -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=30 -volume.minFreeSpace=0"
        options += " -filer.localSocket=filer.sock -s3.localSocket=s3.sock -master.electionTimeout=1s"
        ports = [f"-{name}={port}" for name, port in self._ports.items()]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [PROGRAM, "server", *options.split(), *ports],
                cwd=self._folder,
                env={"HOME": str(self._folder), "TMPDIR": str(self._folder)},
                stdout=log,
                stderr=log,
            )
        assert eventually(self._answers, 90), (self._folder / "log").read_text()[-3000:]

    def stop(self):
        self._process.kill()
        self._process.wait()

    def signal(self, number):
        self._process.send_signal(number)

    def tables(self, uri):
        """Those of which any file is left."""
        return {file.path.split("/")[2].removesuffix(".lance") for file in self._files(uri)}

    def size(self, uri):
        return sum(file.size for file in self._files(uri))

    def _files(self, uri):
        found = self._client().get_file_info(fs.FileSelector(uri.removeprefix("s3://"), recursive=True))
        return [each for each in found if each.is_file]

    def _client(self):
        keys = {"access_key": KEY, "secret_key": SECRET, "region": "us-east-1"}
        return fs.S3FileSystem(**keys, endpoint_override=self.endpoint, allow_bucket_creation=True)

    def _answers(self):
        with suppress(OSError):
            try:
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.endpoint, timeout=2)
            except urllib.error.HTTPError as refusal:
                return refusal.code == 403
        return False


class Flaky(ThreadingHTTPServer):
    """Passes requests on to an S3 server, but answers those whose path has `failing` in it with `status`."""

    def __init__(self, s3):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target, self.failing, self.status = s3.endpoint.removeprefix("http://"), None, 503
        self.variables = s3.variables | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server_port}"}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.failing and self.server.failing in self.path:
            self.send_error(self.server.status)
            return
        with closing(HTTPConnection(self.server.target)) as connection:
            connection.request(self.command, self.path, body, dict(self.headers))
            reply = connection.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
