"""The server's parts in this process, with no socket and no schedule, so that the caller can set the clock."""

import uuid

import orjson

from memshare import settings
from memshare.home import Home
from memshare.hook import transport
from memshare.hosts import hook
from memshare.hosts.registry import DEFAULT
from memshare.recall.embedder_loader import ModelLoader
from memshare.server.api import dreaming
from memshare.server.api.context import Context
from memshare.server.api.state import State
from memshare.server.service import Dispatcher
from tests.support import transcript
from tests.support.hook_output import without_announcement


class InProcess:
    def __init__(self, root, model="none"):
        self.root, self.home = root, Home(root / ".memshare")
        self.home.create()
        self.configure(model=model, llm="none")
        self.state = State(self.home, ModelLoader(model))
        self.state.loader.is_settled.wait()
        self.memories = self.state.memories
        self.dispatcher = Dispatcher(self.state)
        self.writer = self.dispatcher.writer

    def __enter__(self):
        self.writer.start()
        return self

    def __exit__(self, *_):
        self.writer.stop(timeout=10)

    def configure(self, **values):
        for key, value in values.items():
            settings.save(self.home.config, key, value)

    def folder(self, project):
        (self.root / project).mkdir(exist_ok=True)
        return str((self.root / project).resolve())

    def call(self, operation, **arguments):
        return self.dispatcher.run_operation(_request(operation, [[], arguments]), lambda _pending: None)

    def converse(self, project, *turns, wait=True, session=None):
        session = session or str(uuid.uuid4())
        path = self.root / "transcripts" / f"{session}.jsonl"
        transcript.append(path, *transcript.conversation(self.folder(project), session, *turns))
        self.call("ingest", paths=[str(path)], wait=wait)
        return session

    def distill(self):
        return self.call("distill", history=False, dry_run=False, from_shell={})

    def dream(self, force=True, dry_run=False):
        return self.call("dream", force=force, dry_run=dry_run)

    def dream_if_due(self):
        dreaming.dream_if_due(self.scheduled())

    def scheduled(self):
        return Context(self.state, self.writer, self.state.policy(None))

    def briefing(self, project, session=None, source="startup"):
        return without_announcement(self.hook("start", project, session, source=source))

    def recall(self, project, prompt, session=None):
        return self.hook("prompt", project, session, prompt=prompt)

    def hook(self, kind, project, session, **fields):
        event = {"session_id": session or str(uuid.uuid4()), "cwd": self.folder(project), **fields}
        sent = []
        self.dispatcher.answer_hook(_request(kind, event, DEFAULT.name), sent.append)
        reply = sent[0].decode()
        self.writer.submit(lambda: None).result()  # The recall is logged after the reply.
        return reply


def _request(name, payload, host=""):
    return transport.Request(transport.encode(name, hook.caller({}, host), orjson.dumps(payload)))
