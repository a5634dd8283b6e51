"""Drive memshare from outside, as Claude Code and a user do, in a scratch home with a clean environment."""

import gc
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from memshare.home import Home
from memshare.hosts.registry import DEFAULT, HOSTS
from memshare.server import remote
from memshare.server.api import distilling, ingesting, lookup, remembering, server
from memshare.store.database import LAST_DISTILLED, Database
from memshare.system import waiting
from tests.support import transcript
from tests.support.hook_output import without_announcement

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = CHECKOUT.parent / "shared"
# Model files are all that scratch homes share. They are kept apart from those of a real installation.
CACHE = Path(os.environ.get("MEMSHARE_TEST_CACHE") or CHECKOUT / ".cache").absolute()
_FOR_DOWNLOADS = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_", "REQUESTS_CA_", "CURL_CA_", "HTTPS_PROXY", "https_proxy")


class Sandbox:
    def __init__(self, home_name="home", executable=None, root=None, **variables):
        self._is_another_copy = bool(executable)
        self.executable = str(executable or Path(sys.executable).with_name("memshare"))
        self.root = Path(root or tempfile.mkdtemp(prefix="ms")).resolve()
        self.home = self.root / home_name
        self.data = self.home / ".memshare"
        self.settings = self.home / ".claude" / "settings.json"
        self.settings.parent.mkdir(parents=True, exist_ok=True)
        self.env = {
            **{name: value for name, value in os.environ.items() if name.startswith(_FOR_DOWNLOADS)},
            "HOME": str(self.home),
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "XDG_CACHE_HOME": str(CACHE),
            "MEMSHARE_LLM": "none",
            **variables,
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        server.stop(self._own_home)
        shutil.rmtree(self.root, ignore_errors=True)

    def run(self, *arguments, cwd=None, check=True, stdin="", **variables):
        done = subprocess.run(
            [self.executable, *map(str, arguments)],
            cwd=cwd or self.home,
            env={**self.env, **variables},
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def install(self):
        """Do what `install-hooks` does to the files. The command also starts and stops a server, to prove the hook."""
        with patch.dict(os.environ, self.env, clear=True):
            connect(self._own_home)
        gc.collect()  # This closes its connections to memory.db, as the command's exit would.
        return self

    def report(self, command, *arguments, cwd=None):
        return json.loads(self.run(command, "--json", *arguments, cwd=cwd).stdout)

    def found(self, project, query):
        return [result["text"] for result in self.call(lookup.search, query, str(project), False, 10)]

    def remember(self, project, text, *options):
        if options:
            return self.report("remember", text, *options, cwd=project)["id"]
        return self.call(remembering.remember, text, str(project))["id"]

    def listed(self, project, *options):
        return [memory["text"] for memory in self.call(lookup.list_memories, str(project), "--all" in options)]

    def run_job(self, name, paths=()):
        if name == "ingest":
            return self.call(ingesting.ingest, list(paths), wait=True)
        return self.call(distilling.distill, history=False, dry_run=False, from_shell={})

    def call(self, operation, *args, **kwargs):
        """Ask what a command would, without the time that it takes to start one."""
        return remote.client(home=self._own_home, environment=self.env).call(operation, *args, **kwargs)

    @property
    def _own_home(self):
        return Home(Path(self.env.get("MEMSHARE_HOME", self.data)))

    def briefing(self, project, session=None, source="startup"):
        return without_announcement(self.hook("SessionStart", project, session, source=source))

    def failures(self):
        """What `doctor` finds wrong, by check."""
        done = self.run("doctor", "--json", check=False)
        failed = {finding["check"]: finding["message"] for finding in json.loads(done.stdout) if not finding["ok"]}
        assert done.returncode == bool(failed)
        return failed

    def server_pid(self):
        return server.running_pid(self._own_home)

    def processes(self, command=""):
        """The ids of those that run in this home and have the text in their command line. Only Linux shows any."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_ours = os.fsencode(f"HOME={self.home}") in (process / "environ").read_bytes().split(b"\0")
                if is_ours and command.encode() in (process / "cmdline").read_bytes():
                    found.append(int(process.name))
        return found

    def git(self, folder, *arguments):
        identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
        subprocess.run(
            ["git", *identity, *map(str, arguments)], cwd=folder, env=self.env, check=True, capture_output=True
        )

    def project(self, name=None, remote=None):
        folder = self.home / (name or f"project-{uuid.uuid4().hex[:8]}")
        folder.mkdir(parents=True)
        self.git(folder, "init")
        self.git(folder, "commit", "--allow-empty", "-m", "start")
        if remote:
            self.git(folder, "remote", "add", "origin", remote)
        return folder

    def command(self, event, is_async=False):
        [command] = [
            hook["command"]
            for group in json.loads(self.settings.read_text())["hooks"][event]
            for hook in group["hooks"]
            if hook.get("async", False) == is_async
        ]
        return command

    def shell(self, command, stdin, cwd, timeout=30, **variables):
        session = re.search(rb'"session_id": ?"([^"\\]*)"', stdin)
        client = {"CLAUDE_CODE_SESSION_ID": os.fsdecode(session[1])} if session else {"CLAUDE_CODE_ENTRYPOINT": "cli"}
        environment = {**self.env, "CLAUDE_PROJECT_DIR": str(cwd), **client, **variables}
        return subprocess.run(
            ["/bin/sh", "-c", command], input=stdin, cwd=cwd, env=environment, capture_output=True, timeout=timeout
        )

    def payload(self, event, cwd, session=None, **fields):
        session = session or str(uuid.uuid4())
        common = {"session_id": session, "transcript_path": str(self.transcript(cwd, session)), "cwd": str(cwd)}
        return json.dumps({**common, "hook_event_name": event, **fields}).encode()

    def hook(self, event, cwd, session=None, variables=None, **fields):
        done = self.shell(self.command(event), self.payload(event, cwd, session, **fields), cwd, **(variables or {}))
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    def recall(self, cwd, prompt, session=None, **variables):
        return self.hook("UserPromptSubmit", cwd, session, variables, prompt=prompt)

    def transcript(self, cwd, session):
        folder = "".join(c if c.isascii() and c.isalnum() else "-" for c in str(cwd))[-200:]
        return self.settings.parent / "projects" / folder / f"{session}.jsonl"

    def write_session(self, cwd, *turns, session=None, when=None):
        """Append turns that alternate between user and assistant, and return the session's id."""
        session = session or str(uuid.uuid4())
        transcript.append(self.transcript(cwd, session), *transcript.conversation(cwd, session, *turns, when=when))
        return session

    def converse(self, cwd, *turns, session=None, when=None, **variables):
        """Write turns, fire Stop, and wait until they can be recalled."""
        session = self.write_session(cwd, *turns, session=session, when=when)
        assert self.hook("Stop", cwd, session, variables) == ""
        self.settle()
        return session

    def distill_on_schedule(self):
        """Have the server distil of its own accord, as after a session's end, and wait until it has."""
        marker = self.data / "session-ended"
        self.call(server.ping)
        marker.touch()
        os.utime(marker, (0, 0))
        assert eventually(lambda: not marker.exists() and Database(self._own_home).get(LAST_DISTILLED))

    def settle(self):
        """Wait for the server to finish what it knows of."""
        if self._is_another_copy:
            (self.root / "nothing").mkdir(exist_ok=True)
            self.run("ingest", self.root / "nothing")
        else:
            self.run_job("ingest", paths=[])

    def load_corpus(self, name):
        """Put a corpus of real sessions in place as the history of a new project."""
        project = self.project(name)
        with tarfile.open(SHARED / "data" / "recall" / f"{name}.tar.xz") as archive:
            for member in archive:
                if member.name.endswith(".jsonl") and (file := archive.extractfile(member)):
                    target = self.transcript(project, Path(member.name).stem)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(file.read().replace(f"/home/dev/{name}".encode(), str(project).encode()))
        return project

    def files_holding(self, text, root=None):
        """The files of ours that hold the text. Inbox links point at the client's files, which are not ours."""
        holding, root = [], root or self.data
        for folder, _, names in os.walk(root):
            for path in (Path(folder, name) for name in names):
                if path.is_file() and not path.is_symlink() and text.lower().encode() in path.read_bytes().lower():
                    holding.append(str(path.relative_to(root)))
        return holding


def connect(home, host=DEFAULT.name, **options):
    """Make a host's edits in this process, and return what the user would be told."""
    return "\n".join(HOSTS[host].setup(home, options).connect(None))


def disconnect(home, host=DEFAULT.name):
    return "\n".join(HOSTS[host].setup(home).disconnect(None))


def check(home, name, host=DEFAULT.name):
    """Run one of `doctor`'s checks of a host in this process."""
    return HOSTS[host].setup(home).checks(None)[name]()


def eventually(condition, seconds=30):
    return waiting.until(condition, seconds, longest_pause=0.1)
