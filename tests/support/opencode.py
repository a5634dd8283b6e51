"""OpenCode for the tests: its database, its plugin's events, and the real client with a mock API."""

import json
import socket
import sqlite3
import subprocess
import time
import uuid
from contextlib import closing

import httpx2

from memshare.hook import transport
from memshare.hosts import hook
from memshare.hosts.opencode.hook import transcript
from tests.support.mock_api import text
from tests.support.sandbox import eventually

# The columns that are read. The tests with the real client hold them to its own.
TABLES = """
CREATE TABLE IF NOT EXISTS session_v2 (
    id PRIMARY KEY, parent_id, fork_session_id, directory, revert, time_created, time_updated
);
CREATE TABLE IF NOT EXISTS session_message (id PRIMARY KEY, session_id, type, seq, time_created, data);
CREATE TABLE IF NOT EXISTS session_part (message_id, ordinal, data);
"""
SETTINGS = """{
  // The user's own settings.
  "model": "mock/mock", "enabled_providers": ["mock"], "autoupdate": false, "share": "disabled", "permission": "allow",
  "provider": {"mock": {
    "npm": "@ai-sdk/openai-compatible", "models": {"mock": {}}, "options": {"baseURL": "MOCK/v1", "apiKey": "dummy"},
  }},
}
"""
SUMMARY = "## Objective\n- Go on.\n\n## Work State\nUnder way."


def database_in(home):
    return home / ".local/share/opencode/opencode.db"


def tool_part(name, arguments, output="", status="completed", **metadata):
    state = {"status": status, "input": arguments, "content": [text(output)], "metadata": metadata}
    return {"type": "tool", "name": name, "state": state}


class Chat:
    """Writes a session as OpenCode would. Leaving the `with` block has it read."""

    def __init__(self, machine, project="shop", days_ago=0, parent=None, fork_of=None):
        self.machine, self.folder, self.days_ago = machine, machine.folder(project), days_ago
        self.id, self.seq, self.database = f"ses_{uuid.uuid4().hex[:12]}VuTmAud9m2chBi", 0, database_in(machine.root)
        self.path = transcript(str(self.database), self.id)
        self.database.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.database)) as connection:
            connection.executescript(TABLES)
        row = self.id, parent and parent.id, fork_of and fork_of.id, self.folder, self._now()
        self.sql("INSERT INTO session_v2 VALUES (?1, ?2, ?3, ?4, NULL, ?5, ?5)", *row)
        if fork_of:
            copies = "SELECT ?1 || '_' || seq, ?1, type, seq, time_created, data FROM session_message"
            self.sql(f"INSERT INTO session_message {copies} WHERE session_id = ?2", self.id, fork_of.id)
            self.seq = fork_of.seq

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.read()

    def read(self):
        return self.machine.call("ingest", paths=[self.path], wait=True)

    def stored(self):
        self.read()
        return self.machine.said(self.id)

    def turn(self, prompt, reply=None, **fields):
        """Return the id of the prompt."""
        id = self.add("user", text=prompt, **fields or {"agents": []})
        if reply:
            self.reply(reply)
        return id

    def reply(self, words):
        self.step(text(words), finish="stop")
        self.add("idle")

    def run(self, command, output="", code=0, **arguments):
        self.step(tool_part("shell", {"command": command, **arguments}, output, exit=code))

    def step(self, *parts, finish="tool-calls"):
        return self.add("assistant", content=parts, finish=finish, time={"completed": self._now()})

    def add(self, type, **data):
        id, self.seq = f"msg_{uuid.uuid4().hex}", self.seq + 3
        row = id, self.id, type, self.seq, self._now(), json.dumps(data)
        self.sql("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)", *row)
        self._touch()
        return id

    def rewrite(self, message, data):
        self.sql("UPDATE session_message SET data = ? WHERE id = ?", data, message)
        self._touch()

    def undo(self, message):
        """Hide the messages from this one on or, given None, show them again."""
        self.sql(
            "UPDATE session_v2 SET revert = ? WHERE id = ?", message and json.dumps({"messageID": message}), self.id
        )
        self._touch()

    def commit_undo(self, message):
        first = "SELECT seq FROM session_message WHERE id = ?"
        self.sql(f"DELETE FROM session_message WHERE session_id = ? AND seq >= ({first})", self.id, message)
        self.undo(None)

    def delete(self):
        self.sql("DELETE FROM session_message WHERE session_id = ?", self.id)
        self.sql("DELETE FROM session_v2 WHERE id = ?", self.id)

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.database)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute(statement, values)

    def hook(self, kind, prompt=None, **fields):
        """Send the server an event of the plugin's, and return the text for the model."""
        event = {"folder": self.folder, "prompt": prompt and {"text": prompt, "agents": []}, **fields}
        caller = {**hook.caller({}, "opencode"), "session": self.id, "transcript": self.path}
        request, sent = transport.Request(transport.encode(kind, caller, json.dumps(event).encode())), []
        self.machine.dispatcher.answer_hook(request, sent.append)
        self.machine.writer.submit(lambda: None).result()  # The recall is logged after the reply.
        return json.loads(sent[0])["block"]

    def _touch(self):
        self.sql("UPDATE session_v2 SET time_updated = ? WHERE id = ?", self._now(), self.id)

    def _now(self):
        time.sleep(0.002)
        return round((time.time() - self.days_ago * 86400) * 1000) - 1


class Client:
    """The real OpenCode in a sandbox's home, with a dummy key. The `with` block ends its background service."""

    def __init__(self, program, box, api):
        self.program, self.box, self.api, self.folder = program, box, api, box.home / ".config/opencode"
        self.steps, self.requests, self.subagent_requests, self.report = [], [], [], "Nothing found."
        self.subagent_steps = []
        api.usual = self._answer
        self.folder.mkdir(parents=True)
        (self.folder / "opencode.jsonc").write_text(SETTINGS.replace("MOCK", api.url))
        with socket.create_server(("127.0.0.1", 0)) as free:
            (self.folder / "service.json").write_text(json.dumps({"port": free.getsockname()[1]}))
        (box.root / "tmp").mkdir(exist_ok=True)
        off = "AUTOUPDATE MODELS_FETCH FREE_MODELS LSP_DOWNLOAD DEFAULT_PLUGINS".split()
        self.variables = {f"OPENCODE_DISABLE_{name}": "1" for name in off}
        self.variables |= {"TMPDIR": str(box.root / "tmp"), "SHELL": "/bin/sh", "npm_config_offline": "true"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run(self.box.home, "service", "stop")

    def environment(self, **variables):
        return {**self.box.env, **self.variables, **variables}

    def run(self, project, *arguments, **variables):
        command, environment = [self.program, *arguments], self.environment(**variables)
        done = subprocess.run(command, cwd=project, env=environment, input=b"", capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr.decode()

    def request(self, method, path, project=None, **body):
        """Ask the service what its clients do."""
        service = json.loads((self.box.home / ".local/state/opencode/service.json").read_text())
        place = {"location[directory]": str(project)} if project else None
        with httpx2.Client(auth=("opencode", service["password"]), trust_env=False, timeout=60) as client:
            answer = client.request(method, f"{service['url']}/api/{path}", params=place, json=body)
        assert answer.is_success, answer.text
        return answer.json().get("data") if answer.content else None

    def open(self, project, **variables):
        """Return a new session, as a terminal with these variables makes it."""
        session = self.request("POST", "session", location={"directory": str(project)})["id"]
        self.request("PUT", f"session/{session}/environment", variables=self.environment(**variables))
        return session

    def type(self, session, prompt, *steps, wait=True):
        """Run a turn in which the model takes these steps, and return all that it was sent in the end."""
        self.steps = list(steps)
        self.request("POST", f"session/{session}/prompt", text=prompt, agents=[])
        return self.wait(session) if wait else None

    def wait(self, session):
        self.request("POST", f"experimental/session/{session}/wait")
        return self.sent()

    def sent(self):
        return json.dumps(self.requests[-1]["messages"], ensure_ascii=False)

    def decide(self, session, decision):
        """Answer the next request for permission, and return it."""
        assert eventually(lambda: self.request("GET", f"session/{session}/permission"))
        [asked] = self.request("GET", f"session/{session}/permission")
        self.request("POST", f"session/{session}/permission/{asked['id']}/reply", decision=decision)
        return asked

    def has_tools(self, project):
        servers = self.request("GET", "mcp", project)
        return any(server["status"]["status"] == "connected" for server in servers)

    def _answer(self, request):
        said = json.dumps(request["messages"])
        if "## Objective" in json.dumps(request["messages"][-1]):
            return [text(SUMMARY)]
        if not request.get("tools"):
            return [text("A title")]
        if "You are a subagent" in said:
            self.subagent_requests.append(request)
            return [self.subagent_steps.pop(0) if self.subagent_steps else text(self.report)]
        self.requests.append(request)
        step = self.steps.pop(0) if self.steps else text("Done.")
        return [step() if callable(step) else step]
