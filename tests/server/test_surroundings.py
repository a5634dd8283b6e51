"""A server among containers and limits."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from memshare.hook import launch, layout
from memshare.server.api import server
from tests.support.sandbox import CHECKOUT

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's size")


def hook(box, name, session="one", ulimit=""):
    """Run a hook, and return the notice that it gives."""
    command = f"exec {sys.executable} -I -S {CHECKOUT}/hooks/memshare_hook.py {name}"
    event = "SessionStart" if name == "session-start" else "UserPromptSubmit"
    payload = box.payload(event, box.home, session, prompt="which port does the gateway use?")
    if name.startswith("openclaw"):
        payload = json.dumps({"sessionId": session, "prompt": "which port?"}).encode()
    output = box.shell(f"ulimit {ulimit}; {command}" if ulimit else command, payload, box.home).stdout
    return json.loads(output)["systemMessage"] if output else ""


@contextmanager
def held(box, name):
    layout.create_data_folder(str(box.data))
    lock = launch.try_lock(str(box.data / name))
    try:
        yield lock
    finally:
        os.close(lock)


@contextmanager
def bystander(*arguments, **options):
    with subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)", *arguments], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("likeness", ["holds the lock", "is another folder's server"])
def test_stop_signals_no_other_process_that_has_the_recorded_pid(bare, likeness):
    with held(bare, layout.SERVER_LOCK) as lock:
        with bystander(pass_fds=[lock]) if likeness == "holds the lock" else bystander("memshare.server") as process:
            (bare.data / layout.SERVER_PID).write_text(str(process.pid))
            done = bare.run("server", "stop", check=False)
            assert process.poll() is None
        assert done.returncode == 1
        assert "was not stopped" in done.stderr


def test_a_server_whose_pid_means_nothing_here_is_stopped_through_its_socket(bare):
    bare.call(server.ping)
    with bystander() as process:
        (bare.data / layout.SERVER_PID).write_text(str(process.pid))
        assert "Stopped" in bare.run("server", "stop").stdout
        assert process.poll() is None
    assert bare.server_pid() is None


@pytest.mark.parametrize("name", [layout.SERVER_LOCK, layout.START_LOCK])
def test_a_lock_held_elsewhere_delays_no_prompt_and_is_told_once(bare, name):
    with held(bare, name) as lock:
        os.utime(lock, (0, 0))
        assert "container" in hook(bare, "prompt")
        started = time.monotonic()
        assert [hook(bare, "prompt"), hook(bare, "openclaw-prompt", "chat")] == ["", ""]
        assert "container" in hook(bare, "session-start", "two")
        assert hook(bare, "prompt", "two") == ""
        assert time.monotonic() - started < 4  # One wait for a server would take longer.
        assert "container" in bare.run("server", "start", check=False).stderr
    assert bare.call(server.ping)
    assert not (bare.data / layout.LOGS / layout.TOLD).exists()


@pytest.mark.parametrize("ulimit", ["-n 24", "-t 5", "-f 100", pytest.param("-v 900000", marks=linux_only)])
def test_no_server_starts_under_a_low_limit_and_that_is_told_once(bare, ulimit):
    assert f"`ulimit {ulimit[:2]}` is" in hook(bare, "prompt", ulimit=ulimit)
    assert hook(bare, "prompt", ulimit=ulimit) == ""
    assert bare.server_pid() is None


@linux_only
def test_a_server_raises_its_soft_limits_and_serves_callers_with_higher_ones(bare):
    limited = f"ulimit -n 200; ulimit -S -n 24; ulimit -S -v 900000; {bare.executable} server start"
    assert bare.shell(limited, b"", bare.home).returncode == 0
    assert bare.server_pid() == bare.call(server.ping)
