"""Eight sessions of four agents at once, each with a turn every second or two. Needs Linux."""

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
from tests.support import answers, mock_api
from tests.support.sandbox import Sandbox

_SESSIONS, _TURNS_PER_SESSION, _SAMPLES = 8, 15, 10
_TOPICS = "bootstrap relay packfile credentials checkpoint rewind timeout protocol branches tags batching hooks".split()


TROUBLED_MODELS = {
    "slow": lambda request: time.sleep(8) or answers.picks("relay")(request),
    "hanging": mock_api.ENDLESS,
    "failing": mock_api.error(500, "api_error", "Internal server error"),
}


def run(seconds, corpora=(), model_reply=None):
    """With `model_reply`, a language model that gives this reply chooses what to recall."""
    with mock_api.MockApi() as api, Sandbox() as box:
        agents.connect(box)
        if model_reply:
            api.usual = model_reply
            box.env |= {"MEMSHARE_LLM": "openai", "MEMSHARE_LLM_URL": f"{api.url}/v1"}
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
        assert bool(api.requests) == bool(model_reply)
        assert "ERROR" not in (box.data / "logs" / "server.log").read_text()
    median, slow = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    milliseconds = {"median": round(median * 1000), "p99": round(slow * 1000), "worst": round(max(times) * 1000)}
    return {
        "prompts": len(times),
        "calls": len(api.requests),
        "ms": milliseconds,
        **{name: [each[name] for each in samples] for name in samples[0]},
    }


def check_in_time(result):
    assert result["ms"]["worst"] < 1000 * WARM_SECONDS


def check_levels(result):
    """For the long run: no hook was late, and the second half needed hardly more of anything than the first."""
    check_in_time(result)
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
            session.await_choice(prompt)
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
