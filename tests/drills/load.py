"""Eight sessions of Claude Code and Codex at once, each with a turn every second or two. Needs Linux."""

import random
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from memshare.home import Home
from memshare.hook.hook_client import WARM_SECONDS
from memshare.store.database import Database
from tests.drills import agents
from tests.drills.tally import Tally
from tests.support.sandbox import Sandbox

_SESSIONS, _TURNS_PER_SESSION, _SAMPLES = 8, 15, 10
_TOPICS = "bootstrap relay packfile credentials checkpoint rewind timeout protocol branches tags batching hooks".split()


def run(seconds, corpora=()):
    with Sandbox() as box:
        agents.connect(box)
        project = [*map(box.load_corpus, corpora), box.project()][0]
        box.run("ingest")
        tally, pid, end = Tally(box, project), box.server_pid(), time.monotonic() + seconds
        with ThreadPoolExecutor(_SESSIONS) as pool:
            sessions = [pool.submit(_converse, tally, random.Random(number), end) for number in range(_SESSIONS)]
            samples = []
            for _ in range(_SAMPLES):
                time.sleep(seconds / _SAMPLES)
                samples.append(_sample(box, pid))
        times = [each for session in sessions for each in session.result()]
        tally.check_turns()
        assert box.server_pid() == pid
        assert Database(Home(box.data)).value("SELECT count(*) FROM recalls") == len(times)
        assert "ERROR" not in (box.data / "logs" / "server.log").read_text()
    median, slow = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    milliseconds = {"median": round(median * 1000), "p99": round(slow * 1000), "worst": round(max(times) * 1000)}
    return {
        "prompts": len(times),
        "ms": milliseconds,
        **{name: [each[name] for each in samples] for name in samples[0]},
    }


def check_levels(result):
    """For the long run: no hook was late, and the second half needed hardly more of anything than the first."""
    assert result["ms"]["worst"] < 1000 * WARM_SECONDS
    for name, samples in result.items():
        if isinstance(samples, list):
            first, second = samples[: _SAMPLES // 2], samples[_SAMPLES // 2 :]
            assert statistics.median(second) <= 1.1 * max(first), name


def _converse(tally, generator, end):
    """Return the seconds that each prompt's hook took."""
    times = []
    while time.monotonic() < end:
        (session := tally.new_session()).hook("SessionStart", source="startup")
        for turn in range(_TURNS_PER_SESSION):
            prompt = "why does the {} fail with {} and {}?".format(*generator.sample(_TOPICS, 3))
            started = time.monotonic()
            session.hook("UserPromptSubmit", prompt=prompt)
            times.append(time.monotonic() - started)
            if turn % 3 == 0:
                session.fail_command()
                session.hook("SubagentStart", agent_id=f"helper-{turn}")
            tally.say(prompt + " See {}.", "The cause is in {}, which drops the connection.", session=session)
            time.sleep(1 + generator.random())
            if time.monotonic() > end:
                break
        session.hook("SessionEnd")
    return times


def _sample(box, pid):
    process = Path(f"/proc/{pid}")
    status = dict(re.findall(r"(VmRSS|Threads):\s*(\d+)", (process / "status").read_text()))
    return {
        "megabytes": int(status["VmRSS"]) // 1024,
        "threads": int(status["Threads"]),
        "children": len((process / "task" / str(pid) / "children").read_text().split()),
        "open files": len(list((process / "fd").iterdir())),
        "log bytes": sum(path.stat().st_size for path in (box.data / "logs").iterdir()),
    }
