"""An OpenClaw state folder in a scratch home, filled from recordings, and its side of our plugin."""

import json
import shutil
import sqlite3
import subprocess
import time
import uuid
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import lancedb

from tests.support.mock_api import vector
from tests.support.sandbox import SHARED

SAMPLES = SHARED / "openclaw" / "samples"
MAIN_KEY = "agent:main:main"
RECORDED_MAIN = "ff4ab479-a884-4c6b-bbc5-a93691ba335b"

# Loads the plugin as the gateway does, fires the hooks given on standard input, and prints their results.
_HOST = """
const hooks = {}, results = [];
(await import(process.argv[1])).default.register({ on: (name, handler) => (hooks[name] = handler) });
for (const [name, event, context] of JSON.parse((await import("node:fs")).readFileSync(0, "utf8")))
  results.push((await hooks[name](event, context)) ?? {});
console.log(JSON.stringify(results));
"""


def message(role, content, moment=None, **fields):
    moment = moment or time.time()
    stamp = datetime.fromtimestamp(moment, UTC).isoformat()
    content = content if role == "user" else [{"type": "text", "text": content}]
    body = {"role": role, "content": content, "timestamp": moment * 1000, **fields}
    return {"type": "message", "id": uuid.uuid4().hex, "timestamp": stamp, "message": body}


class OpenClaw:
    def __init__(self, box, folder=".openclaw"):
        self.box = box
        self.state = box.home / folder
        self.config = self.state / "openclaw.json"
        self.workspace = self.state / "workspace"
        self.sessions = self.state / "agents" / "main" / "sessions"
        self.database = self.state / "agents" / "main" / "agent" / "openclaw-agent.sqlite"
        self.table_folder = self.state / "memory" / "lancedb-pro"
        for folder in (self.workspace / "memory", self.sessions, self.database.parent):
            folder.mkdir(parents=True)
        self.configure()

    def configure(self, **content):
        self.config.write_text(json.dumps(content))

    def change_config(self, change):
        content = json.loads(self.config.read_text())
        change(content)
        self.configure(**content)

    def connect(self, *options, **variables):
        return self.box.run("connect", "openclaw", *options, **variables).stdout

    def stored(self):
        """What memshare holds of the conversations, once it has read all that is new."""
        self.box.run("ingest")
        lines = [
            json.loads(line)
            for path in self.box.data.glob("agents/openclaw/*/*")
            for line in path.read_bytes().splitlines()
        ]
        texts = [line["message"]["content"][0]["text"].strip() for line in lines if line["type"] == "message"]
        return [text for text in texts if text]

    def snapshot(self, *folders):
        return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}

    def use_recorded_sqlite(self):
        shutil.copyfile(SAMPLES / "sessions-2026.9.6" / self.database.name, self.database)

    def use_recorded_jsonl(self):
        for path in (SAMPLES / "sessions-2026.7.1").iterdir():
            shutil.copyfile(path, self.sessions / path.name)

    def use_recorded_table(self, api):
        shutil.copytree(SAMPLES / "lancedb-pro" / "db", self.table_folder, copy_function=shutil.copyfile)
        for folder in (self.table_folder, *self.table_folder.rglob("*/")):
            folder.chmod(0o700)
        recorded = (SAMPLES / "config" / "openclaw-2026.9.6-lancedb-pro.json5").read_text()
        self.config.write_text(recorded.replace("http://127.0.0.1:28411", api.url))

    @contextmanager
    def sql(self):
        with closing(sqlite3.connect(self.database)) as database, database:
            # The recorded schema's checks use a function that is newer than some Pythons' SQLite.
            database.execute("PRAGMA ignore_check_constraints = ON")
            yield database

    def write(self, *events, key=MAIN_KEY):
        """Append to a session in the JSONL store, and return its file."""
        index = self.sessions / "sessions.json"
        entries = json.loads(index.read_text()) if index.exists() else {}
        session = entries.setdefault(key, {"sessionId": str(uuid.uuid4())})["sessionId"]
        index.write_text(json.dumps(entries))
        path = self.sessions / f"{session}.jsonl"
        with path.open("a") as file:
            file.writelines(json.dumps(event) + "\n" for event in events)
        return path

    def converse(self, prompt, reply, key=MAIN_KEY):
        """A whole turn. Return the block that the plugin gave it."""
        session = self.write(message("user", prompt), key=key).stem
        block = self.recall(prompt, sessionKey=key, sessionId=session)
        self.write(message("assistant", reply), key=key)
        return block

    def context(self, **changes):
        """That of the owner's recorded turn."""
        with (SAMPLES / "probe-plugin" / "recorded-hook-events.jsonl").open() as file:
            return {**json.loads(file.readline())["ctx"], "workspaceDir": str(self.workspace), **changes}

    def recall(self, prompt, **context):
        [result] = self.fire(("before_prompt_build", {"prompt": prompt}, self.context(**context)))
        return result.get("prependContext", "")

    def fire(self, *hooks):
        command = [shutil.which("node"), "--input-type=module", "-e", _HOST, self.state / "memshare-plugin/index.js"]
        done = subprocess.run(command, input=json.dumps(hooks).encode(), env=self.box.env, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout)

    def table(self):
        return lancedb.connect(self.table_folder).open_table("memories")

    def rows(self):
        return {row["text"]: row for row in self.table().to_arrow().to_pylist()}

    def add_row(self, text, scope="global", **metadata):
        row = {"id": str(uuid.uuid4()), "text": text, "vector": vector(text), "category": "fact", "scope": scope}
        row |= {"importance": 0.7, "timestamp": time.time() * 1000, "metadata": json.dumps(metadata)}
        self.table().add([row])
        return f"id = '{row['id']}'"
