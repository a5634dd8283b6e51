import json
import os
import shlex
import shutil
import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import memshare
from memshare.home import Home
from memshare.hosts.claude_code.settings_file import EVENTS
from memshare.store.database import Database
from tests.support.sandbox import eventually

FACT = "The staging database listens on port 5544."
PROMPT = "which port does the staging database listen on?"

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@linux_only
def test_twenty_hooks_start_one_server_also_after_a_kill(bare):
    bare.install()
    for _ in range(2):
        with ThreadPoolExecutor(20) as pool:
            list(pool.map(lambda event: bare.hook(event, bare.home, prompt=PROMPT), list(EVENTS) * 5))
        bare.run("server", "start")
        assert bare.processes("memshare.server") == [bare.server_pid()]
        os.kill(bare.server_pid(), signal.SIGKILL)
        assert eventually(lambda: not bare.processes("memshare.server"))


@linux_only
def test_the_server_inherits_no_keys_and_is_its_owners_alone(bare):
    bare.install()
    bare.hook("SessionStart", bare.home, variables={"ANTHROPIC_API_KEY": "made-up", "OPENAI_BASE_URL": "made-up"})
    assert b"made-up" not in Path(f"/proc/{eventually(bare.server_pid)}/environ").read_bytes()
    bare.run("server", "start")
    assert [path.stat().st_mode & 0o077 for path in (bare.data, bare.data / "server.sock")] == [0, 0]


@pytest.mark.slow
def test_a_frozen_server_blocks_no_hook_and_can_be_stopped(bare):
    bare.install()
    bare.run("server", "start")
    os.kill(bare.server_pid(), signal.SIGSTOP)
    with ThreadPoolExecutor(len(EVENTS)) as pool:
        replies = list(pool.map(lambda event: bare.hook(event, bare.home, prompt=PROMPT * 20_000), EVENTS))
    assert replies == [""] * len(EVENTS)
    bare.run("server", "stop")
    assert bare.server_pid() is None


def test_a_held_write_lock_does_not_stop_recall(common):
    project = common.project()
    common.converse(project, FACT)
    with closing(sqlite3.connect(common.data / "memory.db")) as connection:
        connection.execute("BEGIN IMMEDIATE")
        assert FACT in common.recall(project, PROMPT)


def test_a_held_write_lock_does_not_stop_a_hook_in_a_new_folder(installed):
    box, rule = installed, "Never push to main."
    box.remember(box.home, rule)
    box.converse(shop := box.project("shop", "https://github.com/acme/shop"), FACT)
    (below := shop / "src").mkdir()
    clone, secret = (box.project(None, f"ssh://git@ssh.github.com/acme/{name}") for name in ("shop", "secret"))
    box.run("config", "set", "exclude", "github.com/acme/secret")
    with closing(sqlite3.connect(box.data / "memory.db")) as connection:
        connection.execute("BEGIN IMMEDIATE")
        assert [FACT in box.recall(folder, PROMPT) for folder in (below, clone)] == [True, True]
        assert (rule in box.briefing(box.project()), box.briefing(secret)) == (True, "")


@pytest.mark.parametrize(
    "payload", [b"", b"{", b"[]", b"\xff\xfe", b'{"prompt": 7, "cwd": {}, "session_id": "../../x"}']
)
def test_bad_input_is_met_with_silence(common, payload):
    common.run("server", "start")
    pid = common.server_pid()
    for event in EVENTS:
        command = common.command(event).partition("2>/dev/null")[0]
        done = common.shell(command, payload, common.home, MEMSHARE_ANNOUNCE="false")
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert common.server_pid() == pid


def test_a_deleted_environment_does_not_block_prompts(common):
    python, _, _, script, *_ = shlex.split(common.command("UserPromptSubmit"))
    for gone in (python, script):
        done = common.shell(common.command("UserPromptSubmit").replace(gone, "/gone"), b"{}", common.home)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.slow
def test_a_server_that_cannot_start_is_silent_for_prompts_and_told_otherwise(bare):
    bare.install()
    Database(Home(bare.data)).run("PRAGMA user_version = 999")
    assert bare.recall(bare.home, PROMPT) == ""
    assert "does not start" in json.loads(bare.briefing(bare.home))["systemMessage"]
    assert "from a newer memshare" in bare.run("search", "x", check=False).stderr


@pytest.mark.slow
def test_an_upgrade_restarts_the_server(bare, tmp_path):
    bare.install()
    project = bare.project()
    bare.converse(project, FACT)
    pid = bare.server_pid()
    # The same hook from another copy of the code, as after an upgrade.
    script = Path(shlex.split(bare.command("UserPromptSubmit"))[3])
    shutil.copytree(Path(memshare.__file__).parent, tmp_path / "memshare")
    shutil.copytree(script.parent, tmp_path / "memshare" / "hooks", dirs_exist_ok=True)
    command = bare.command("UserPromptSubmit").replace(str(script), str(tmp_path / "memshare/hooks/memshare_hook.py"))
    bare.shell(command, bare.payload("UserPromptSubmit", project, prompt=PROMPT), project)
    assert eventually(lambda: FACT in bare.recall(project, PROMPT))
    assert bare.server_pid() != pid


@pytest.mark.slow
def test_an_idle_server_exits(bare):
    bare.install()
    bare.run("config", "set", "idle_seconds", "2")
    bare.run("server", "start")
    assert eventually(lambda: bare.server_pid() is None)
    assert not (bare.data / "server.sock").exists()


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize("name", ["server.sock", "server.lock"])
def test_a_server_that_can_no_longer_be_found_exits(bare, name):
    bare.run("server", "start")
    assert bare.processes("memshare.server")
    (bare.data / name).unlink()
    assert eventually(lambda: not bare.processes("memshare.server"))


def test_hooks_import_nothing_heavy(common):
    command = common.command("UserPromptSubmit").replace(" -I ", " -X importtime -I ").partition("2>/dev/null")[0]
    imports = common.shell(command, common.payload("UserPromptSubmit", common.home), common.home).stderr.decode()
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "memshare.hook.transport" in modules
    assert not modules & {"json", "re", "socket", "typing", "enum", "pathlib", "subprocess", "contextlib", "hashlib"}
