"""Copilot for the tests: its transcripts, its hooks' events, and the real client with a mock API."""

import json
import os
import pty
import select
import subprocess
import termios
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime

from memshare.hook import hook_client, transport
from memshare.hosts import hook
from memshare.hosts.copilot.hook import accept
from tests.support import transcript
from tests.support.mock_api import text
from tests.support.sandbox import eventually

INTERACTIVE = "You are the GitHub Copilot CLI. You are an interactive tool that helps users."


class Events:
    """Writes a session as Copilot would. Given `days_ago=0`, its lines are dated when they are written."""

    def __init__(self, machine, project="shop", days_ago=0.1, system=INTERACTIVE, client="github/cli", **context):
        self.machine, self.id, self.folder = machine, str(uuid.uuid4()), machine.folder(project)
        self.path = machine.root / ".copilot" / "session-state" / self.id / "events.jsonl"
        self._clock = days_ago and time.time() - days_ago * 86400
        self._context = {"cwd": self.folder, "gitRoot": self.folder, "branch": "main", **context}
        self.start("session.start", system, client)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.read()

    def read(self):
        return self.machine.call("ingest", paths=[str(self.path)], wait=True)

    def start(self, kind="session.resume", system=None, client="github/cli"):
        """Start a run of the client. It writes its system prompt only if that has changed."""
        self.add(kind, sessionId=self.id, context=self._context)
        metadata = {"variables": {"gitCommitTrailer": {"clientName": client}}}
        self._system = system and {"role": "system", "content": system, "metadata": metadata}

    def turn(self, prompt, reply=None, sent=None, **fields):
        """`sent` is what the hooks and the model get, if that is not the prompt as it is shown."""
        self.add("hook.start", hookType="userPromptSubmitted", input={"sessionId": self.id, "prompt": sent or prompt})
        transformed = f"<current_datetime>now</current_datetime>\n\n{sent or prompt}"
        self.add("user.message", **{"content": prompt, "transformedContent": transformed, **fields})
        if self._system:
            self.add("system.message", **self._system)
        self._system = None
        self.add("assistant.turn_start")
        if reply:
            self.reply(reply)

    def reply(self, content, agent=None, **fields):
        self.add("assistant.message", agent, content=content, **fields)

    def run(self, command, output="", code=0, agent=None):
        self.use("bash", {"command": command}, ended(output, code), agent)

    def edit(self, name, agent=None):
        self.use("apply_patch", "*** Begin Patch", "Done.", agent, fileEdits=[{"path": f"{self.folder}/{name}"}])

    def use(self, tool, arguments, result, agent=None, **fields):
        call = f"call_{uuid.uuid4().hex}"
        self.add("tool.execution_start", agent, toolCallId=call, toolName=tool, arguments=arguments)
        self.add("hook.start", agent, hookType="postToolUse", input=tool_event(tool, arguments, result))
        outcome = {"success": True, "result": {"content": result}, **fields}
        self.add("tool.execution_complete", agent, toolCallId=call, **outcome)

    def add(self, kind, agent=None, /, **data):
        time.sleep(0 if self._clock else 0.002)
        self._clock = self._clock and self._clock + 1
        when = datetime.fromtimestamp(self._clock or time.time(), UTC).isoformat(timespec="milliseconds")
        line = {"type": kind, "data": data, "id": str(uuid.uuid4()), "timestamp": when.replace("+00:00", "Z")}
        transcript.append(self.path, line | ({"agentId": agent} if agent else {}))

    def fork(self):
        fork = Events(self.machine, days_ago=self._clock and (time.time() - self._clock) / 86400)
        with fork.path.open("ab") as file:
            file.write(self.path.read_bytes().partition(b"\n")[2])
        fork.add("session.info", infoType="fork", message=f'Forked from "A" ({self.id}) as "A (fork)" ({fork.id}).')
        self.add("session.info", infoType="fork", message=f'Forked this session into "A (fork)" ({fork.id}).')
        fork.start()
        return fork

    def cut(self, size):
        """Replace the transcript with its start, as a rewind does."""
        (shorter := self.path.with_name("new")).write_bytes(self.path.read_bytes()[:size])
        shorter.replace(self.path)

    def hook(self, name, **fields):
        """Send an event of this session's to the server, and return the text for the model."""
        payload = json.dumps({"sessionId": self.id, "cwd": self.folder, **fields}).encode()
        variables = {"COPILOT_PROJECT_DIR": self.folder, "COPILOT_HOME": str(self.machine.root / ".copilot")}
        if not (call := accept(name, payload, variables)):
            return ""
        if call.kind == "start":
            hook_client.note_start(str(self.machine.home.root), call.session, payload)
        caller, sent = {**hook.caller({}, "copilot"), "session": call.session, **call.fields}, []
        request = transport.Request(transport.encode(call.kind, caller, payload))
        self.machine.dispatcher.answer_hook(request, sent.append)
        self.machine.writer.submit(lambda: None).result()  # The recall is logged after the reply.
        return "".join(json.loads(line).get("additionalContext", "") for line in sent[0].splitlines())


def ended(output, code):
    return f"{output}\n<shellId: 0 completed with exit code {code}>"


def tool_event(tool, arguments, result):
    return {"toolName": tool, "toolArgs": arguments, "toolResult": {"textResultForLlm": result}}


class Client:
    """The real Copilot in a sandbox's home, with no login. The model takes `steps` in order, in any agent."""

    def __init__(self, program, box, api):
        self.program, self.box, self.api, self.folder = program, box, api, box.home / ".copilot"
        self.steps, self.aside = [], lambda _request: [text("A title")]  # The second answers what is no turn.
        api.usual = lambda request: [self._next_step()] if request.get("tools") else self.aside(request)
        (box.root / "tmp").mkdir()
        self._variables = {
            "TMPDIR": str(box.root / "tmp"),
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "mock",
            "COPILOT_PROVIDER_BASE_URL": f"{api.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
        }

    def sent(self):
        """All that the model was sent with each request of a turn."""
        return [json.dumps(each["messages"], ensure_ascii=False) for each in self.api.requests if each.get("tools")]

    def ask(self, project, prompt, *options, steps=(), **variables):
        """Run `copilot -p`, and return all that the model was sent in the end."""
        self.steps = list(steps)
        environment = {**self.box.env, **self._variables, **variables}
        command = [self.program, "-p", prompt, "--allow-tool=shell", "--allow-tool=write", *options]
        done = subprocess.run(command, cwd=project, env=environment, input=b"", capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr.decode()
        return self.sent()[-1]

    @contextmanager
    def terminal(self, project, prompt):
        """Start the terminal interface with a prompt. Yield a function that enters a line, and waits for its effect."""
        (self.folder / "config.json").write_text(json.dumps({"trustedFolders": [str(project)]}))
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, 120))
        streams, screen = dict.fromkeys(["stdin", "stdout", "stderr"], theirs), bytearray()

        def shows(wanted):
            while select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 1 << 16))
            return wanted.encode() in screen

        def has_taken(line):
            """Clear the input and type the line. Keys are lost while a session loads."""
            screen.clear()
            os.write(ours, f"\x15{line}".encode())
            return eventually(lambda: shows(line), 2)

        def is_written(wanted):
            return any(wanted.encode() in path.read_bytes() for path in self.folder.glob("*/*/events.jsonl"))

        def enter(line, effect):
            if line:
                assert eventually(lambda: has_taken(line), 60), screen.decode(errors="replace")
                os.write(ours, b"\r")
            assert eventually(lambda: shows(effect) or is_written(effect), 60), screen.decode(errors="replace")

        environment = {**self.box.env, **self._variables}
        with subprocess.Popen([self.program, "-i", prompt], cwd=project, env=environment, **streams) as process:
            try:
                yield enter
            finally:
                process.kill()
                os.close(ours)
                os.close(theirs)

    def _next_step(self):
        step = self.steps.pop(0) if self.steps else text("Done.")
        return step() if callable(step) else step
