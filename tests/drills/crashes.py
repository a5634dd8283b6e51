"""SIGKILL the server at seeded moments of each kind of work."""

import os
import random
import signal
import threading
import time
from collections import Counter

from memshare.errors import MemshareError
from memshare.server.api import distilling, dreaming, ingesting, syncing
from tests.drills import agents
from tests.drills.tally import Tally
from tests.support.sandbox import Sandbox, eventually

REMOTE = "https://github.com/acme/shop"


class _Drill(Tally):
    """Each stage gets work ready, and returns the request that does it."""

    def __init__(self, box, peer):
        super().__init__(box, box.project("shop", REMOTE))
        self.peer, self.peers_project, self.hub = peer, peer.project("shop", REMOTE), box.root / "hub"

    def capture(self):
        words = [self.word() for _ in range(40)]
        self.unreported = self.new_session()
        self.unreported.write(*(f"The depot {word} ships by barge." for word in words))
        self.said.update(words)
        return ingesting.ingest, {"paths": [str(self.unreported.path)], "wait": True}

    def indexing(self):
        return ingesting.reindex, {}

    def distillation(self):
        for _ in range(4):  # One for each agent, so that the capture stage moves on to the next agent each time.
            self.remembered.add(self.say("From now on, always run {} before you commit.", "Noted, {}.")[0])
        return distilling.distill, {"history": False, "dry_run": False, "from_shell": {}}

    def dreaming(self):
        self._take_notes(self.box, self.project, 9, "Warehouse {} is rented.")
        self._take_notes(self.box, self.project, 2, "Audit {} starts tomorrow.")
        return dreaming.dream, {"force": True, "dry_run": False}

    def sync(self):
        self._take_notes(self.box, self.project, 10, "Pier {} is ours.")
        self._take_notes(self.peer, self.peers_project, 10, "Crane {} is leased.")
        self.peer.run("sync", self.hub)
        return syncing.sync, {"uri": str(self.hub), "variables": {}}

    def _take_notes(self, box, project, count, template):
        words = [self.word() for _ in range(count)]
        (box.root / "notes.md").write_text("".join(f"- {template.format(word)}\n" for word in words))
        box.run("import", box.root / "notes.md", cwd=project)
        self.remembered.update(words)

    def attempt(self, stage, kill_after=None):
        """Return the seconds that it took, or None if it was cut short. The request skips the command's own start."""
        self.box.run("server", "start")
        operation, arguments = stage()
        pid, started = self.box.server_pid(), time.monotonic()
        if kill_after is not None:
            (killer := threading.Timer(kill_after, os.kill, [pid, signal.SIGKILL])).start()
        try:
            # The client starts another server if this one dies before it takes the request.
            self.box.call(operation, **arguments)
            seconds = time.monotonic() - started
        except MemshareError as error:
            if kill_after is None or "stopped before it had answered" not in str(error):
                raise
            seconds = None
        if kill_after is not None:
            killer.join()
            assert eventually(lambda: self.box.server_pid() != pid)
        if stage == self.capture:
            self.unreported.hook("Stop")
        return seconds


def run(kills, seed=1):
    generator, cut_short = random.Random(seed), Counter()
    with Sandbox() as box, Sandbox(MEMSHARE_MODEL="none") as peer:
        agents.connect(box)
        box.run("config", "set", "llm", "none")
        drill = _Drill(box, peer)
        stages = [drill.capture, drill.indexing, drill.distillation, drill.dreaming, drill.sync]
        usual = {stage: drill.attempt(stage) for stage in stages}
        for number in range(kills):
            stage = stages[number % len(stages)]
            cut_short[stage.__name__] += drill.attempt(stage, generator.random() * usual[stage]) is None
        drill.check_turns()
        for each, command in ((box, "distill"), (box, "sync"), (peer, "sync")):
            each.run(command)
        drill.check_memories(box, drill.project)
        drill.check_memories(peer, drill.peers_project)
        drill.check_health()
    return {"kills": kills, "mid-work": dict(cut_short), "turns": len(drill.said), "memories": len(drill.remembered)}
