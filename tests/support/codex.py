"""Codex for the tests: rollouts in its old and new forms, its hooks' events, and the real client with a mock API."""

import json
import os
import subprocess
import threading
import time
import uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from memshare.hook import transport
from memshare.hosts import connections, hook
from tests.support import transcript
from tests.support.work import context_of

CONFIG = """# The user's own settings.
model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "{url}"
env_key = "MOCK_API_KEY"
request_max_retries = 0
stream_max_retries = 0

[analytics]
enabled = false

[feedback]
enabled = false

[features]
apps = false
plugins = false
daemon_updates = false
"""


def ordered_id(moment):
    """Return a UUID of version 7, which starts with the time."""
    random = uuid.uuid4().hex
    return str(uuid.UUID(f"{round(moment * 1000):012x}7{random[13:]}"))


class Rollout:
    """Writes a thread as Codex would, a few seconds to a line. An old one has events and calls in place of items."""

    def __init__(self, machine, project="shop", is_old=False, days_ago=0.1, continues=None, **meta):
        self.machine, self.is_old, self.folder = machine, is_old, machine.folder(project)
        self.clock = time.time() - days_ago * 86400
        own = ordered_id(self.clock)
        self.id, name = (continues.id, f"{continues.id}_{own}") if continues else (own, own)
        self.path = machine.root / ".codex/sessions/2026/01/02" / f"rollout-2026-01-02T03-04-05-{name}.jsonl"
        usual = {"id": self.id, "timestamp": self._now, "cwd": self.folder, "source": "cli", "git": {"branch": "main"}}
        self.add("session_meta", **usual | meta)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.read()

    def read(self):
        return self.machine.call("ingest", paths=[str(self.path)], wait=True)

    def turn(self, prompt, reply=None):
        self.add("event_msg", type="task_started", turn_id=ordered_id(self.clock + 1))
        self.to_model("<environment_context>zsh</environment_context>")
        self.prompt(prompt)
        if reply:
            self.reply(reply)

    def prompt(self, text):
        self.to_model(text)
        if self.is_old:
            self.add("event_msg", type="user_message", message=text)
        else:
            self.item("UserMessage", content=[{"type": "text", "text": text}])

    def reply(self, text):
        if self.is_old:
            self.add("event_msg", type="agent_message", message=text)
        else:
            self.item("AgentMessage", content=[{"type": "Text", "text": text}])
        self.to_model(text, "assistant")

    def to_model(self, text, role="user"):
        self.add("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])

    def run(self, command, output="", code=0):
        """Return the id of the call."""
        if self.is_old:
            return self.call("exec_command", f"Process exited with code {code}\nOutput:\n{output}", cmd=command)
        details = {"cwd": f"file://{self.folder}", "aggregated_output": output, "exit_code": code}
        return self.item("CommandExecution", command=["/bin/bash", "-lc", command], **details)

    def edit(self, name):
        if self.is_old:
            printed = f"Success. Updated the following files:\nM {name}\n"
            self.call("apply_patch", json.dumps({"output": printed, "metadata": {"exit_code": 0}}))
        else:
            self.item("FileChange", changes={f"{self.folder}/{name}": {"type": "update"}}, status="completed")

    def forget(self):
        if self.is_old:
            self.call("mcp__memshare__forget", "Forgotten.", id="m123")
        else:
            self.item("McpToolCall", server="memshare", tool="forget", arguments={"id": "m123"})

    def call(self, tool, output, **arguments):
        id = f"call_{uuid.uuid4().hex}"
        self.add("response_item", type="function_call", name=tool, arguments=json.dumps(arguments), call_id=id)
        self.add("response_item", type="function_call_output", call_id=id, output=output)
        return id

    def item(self, kind, **fields):
        id = str(uuid.uuid4())
        self.add("event_msg", type="item_completed", item={"type": kind, "id": id, **fields})
        return id

    def add(self, line_type, **payload):
        transcript.append(self.path, {"timestamp": self._now, "type": line_type, "payload": payload})
        self.clock += 2

    def hook(self, kind, **fields):
        """Send an event of this thread's to the server, and return the text for the model."""
        event = {"session_id": self.id, "transcript_path": str(self.path), "cwd": self.folder, **fields}
        reply = send(self.machine, "codex", kind, event)
        return context_of(reply) if "hookSpecificOutput" in reply else ""

    @property
    def _now(self):
        return datetime.fromtimestamp(self.clock, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def send(machine, host, kind, event):
    request = transport.encode(kind, hook.caller({}, host), json.dumps(event).encode())
    sent = []
    machine.dispatcher.answer_hook(transport.Request(request), sent.append)
    machine.writer.submit(lambda: None).result()  # The recall is logged after the reply.
    return sent[0].decode()


def connect(machine):
    connections.save(machine.home, "codex", {"folder": str(machine.root / ".codex")})


def say(text):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def use(tool, **arguments):
    """Return the model's call of a tool. Current models make it from JavaScript."""
    return {"type": "custom_tool_call", "name": "exec", "input": f"text(await tools.{tool}({json.dumps(arguments)}))"}


def collaborate(tool, **arguments):
    return {"type": "function_call", "namespace": "collaboration", "name": tool, "arguments": json.dumps(arguments)}


class ResponsesApi(ThreadingHTTPServer):
    """OpenAI's Responses API on loopback. The main thread gets `steps` in order, and a subagent gets `report`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.steps, self.report, self.requests, self.subagent_requests = [], "Nothing found.", [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        if "subagent" in json.dumps(request.get("client_metadata")):
            self.subagent_requests.append(request)
            return say(self.report)
        self.requests.append(request)
        return self.steps.pop(0) if self.steps else say("Done.")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        item = self.server.answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        key, response = "id" if item["type"] == "message" else "call_id", {"id": f"resp_{uuid.uuid4().hex}"}
        events = [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": {**item, key: f"id_{uuid.uuid4().hex}"}},
            {"type": "response.completed", "response": response},
        ]
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events).encode())

    def log_message(self, *_):
        pass


class Client:
    """The real Codex in a sandbox's home, with a dummy key."""

    def __init__(self, program, box, api):
        self.program, self.box, self.api, self.folder = program, box, api, box.home / ".codex"
        self.folder.mkdir()
        (self.folder / "config.toml").write_text(CONFIG.format(url=api.url))
        box.env["PATH"] = os.pathsep.join([str(program.parent), box.env["PATH"]])

    def run(self, project, *arguments, **variables):
        environment = {**self.box.env, "TMPDIR": str(self.box.root / "tmp"), "MOCK_API_KEY": "dummy", **variables}
        (self.box.root / "tmp").mkdir(exist_ok=True)
        command = [self.program, *arguments]
        done = subprocess.run(command, cwd=project, env=environment, input=b"", capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr.decode()

    def ask(self, project, prompt, *steps, **variables):
        """Run a turn in which the model takes these steps, and return all that it was sent in the end."""
        self.api.steps = list(steps)
        # A real model is slower than an MCP server's start. For the mock, Codex has to be told to wait.
        has_tools = "mcp_servers.memshare" in (self.folder / "config.toml").read_text()
        wait = ["-c", "mcp_servers.memshare.required=true"] if has_tools else []
        # The commands are the test's own, and Codex's sandbox needs user namespaces, which CI may lack.
        self.run(project, "exec", "--sandbox", "danger-full-access", *wait, prompt, **variables)
        return json.dumps(self.api.requests[-1]["input"], ensure_ascii=False)

    def trust_hooks(self):
        """Record what a person's approval records."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([self.program, "app-server"], cwd=self.folder, env=self.box.env, **pipes) as server:

            def call(method, **params):
                server.stdin.write(json.dumps({"id": method, "method": method, "params": params}).encode() + b"\n")
                server.stdin.flush()
                return next(each for each in map(json.loads, server.stdout) if each.get("id") == method)["result"]

            call("initialize", clientInfo={"name": "tests", "version": "0"})
            [listed] = call("hooks/list", cwds=[str(self.folder)])["data"]
            assert not listed["warnings"]
            state = {each["key"]: {"trusted_hash": each["currentHash"]} for each in listed["hooks"]}
            call("config/batchWrite", edits=[{"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}])
