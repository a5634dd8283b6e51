"""Eight processes store single memories during a dream and searches. One is killed, and the index is cut short."""

import subprocess
import sys
from contextlib import ExitStack

from memshare.index.tables import BATCH
from tests.support.sandbox import Sandbox

_WRITER = """
import os, sys
from memshare.server import remote
from memshare.server.api import remembering, server
for number in range(int(sys.argv[2])):
    text = f"Pier{sys.argv[1]}x{number} is rented."
    remote.client().call(remembering.remember, text, os.getcwd())
    print(text, flush=True)
"""
FACT = "The walrus gateway listens on port 7311."


def run(each):
    with Sandbox(MEMSHARE_MODEL="none") as box, ExitStack() as stack:
        box.run("install-hooks", "--no-backfill")
        box.remember(project := box.project(), FACT)
        box.converse(project, *(f"Shelf {number} is stocked." for number in range(BATCH)))
        options = {"cwd": project, "env": box.env, "stdout": subprocess.PIPE, "text": True}
        commands = ([sys.executable, "-c", _WRITER, name, str(each)] for name in "abcdefgh")
        victim, *writers = (stack.enter_context(subprocess.Popen(command, **options)) for command in commands)
        acknowledged = {FACT, victim.stdout.readline().strip()}
        victim.kill()
        dream = stack.enter_context(subprocess.Popen([box.executable, "dream", "--force", "--json"], **options))
        while any(process.poll() is None for process in (*writers, dream)):
            assert box.found(project, "walrus gateway") == [FACT]
        acknowledged.update(line.strip() for writer in (victim, *writers) for line in writer.stdout)
        assert [process.returncode for process in (*writers, dream)] == [0] * 8
        used = _megabytes(box)

        box.run("server", "stop")
        for path in box.data.glob("index/*/*/data/*"):
            path.write_bytes(path.read_bytes()[:20])
        box.settle()
        assert acknowledged <= set(box.listed(project))
        assert box.found(project, f"Pierhx{each - 1}") == [f"Pierhx{each - 1} is rented."]
        box.run("reindex")
        return {"acknowledged": len(acknowledged), "index MB": used, "rebuilt MB": _megabytes(box)}


def _megabytes(box):
    return round(sum(path.stat().st_size for path in box.data.glob("index/*/**/*") if path.is_file()) / 1e6, 2)
