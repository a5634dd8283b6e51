import codecs
import gc
import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
from hypothesis import settings

from memshare.home import Home
from tests.support.answers import answer
from tests.support.machine import Machine
from tests.support.mock_api import MockApi
from tests.support.openclaw import OpenClaw
from tests.support.sandbox import CACHE, SHARED, Sandbox
from tests.support.work import check_out

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

# A test gets the marker of each of these fixtures that it uses, directly or through another.
MARKERS = {
    "browser": "browser",
    "claude": "npm",
    "gateway": "npm",
    "installed": "slow",  # It starts a server of its own, which takes seconds.
    "model": "model",
    "node": "node",
    "s3": "conda",
    "shared": "shared",
    "trace": "strace",
}


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    for item in items:
        for name in MARKERS.keys() & item.fixturenames:
            item.add_marker(MARKERS[name])
        if not any(map(item.get_closest_marker, MARKERS.values())):
            item.add_marker("quick")
    # The longest test goes first. While one worker prepares the model for it, the other has tests that need none.
    needing = {item.path for item in items if "model" in item.fixturenames}
    items.sort(key=lambda item: (item.path.name != "test_real_openclaw.py", item.path in needing))


def pytest_collection_finish():
    gc.freeze()  # No later garbage collection has to search all that the tests have imported.


def require(condition, what):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(autouse=True)
def _scratch_environment(tmp_path, monkeypatch):
    """No test that runs in this process may see the real home or its settings."""
    for name in [name for name in os.environ if name.startswith(("MEMSHARE_", "CLAUDE", "ANTHROPIC_", "OPENCLAW_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(CACHE))


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / ".memshare")
    home.create()
    return home


@pytest.fixture(scope="session")
def shared():
    """They are not published, so their absence fails nothing, even in CI."""
    if not SHARED.is_dir():
        pytest.skip(f"needs the recordings and corpora in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def claude():
    """Only the client that install/test put in place, never one that is on PATH."""
    packages = CACHE / "client" / "node_modules" / "@anthropic-ai"
    found = sorted(packages.glob("claude-code-*/claude"))
    require(found, "the Claude Code client from npm, which install/test installs")
    return found[0]


@pytest.fixture(scope="session")
def model():
    """Only a failed download is a reason to skip. A model that is here and cannot be prepared is a bug."""
    with Sandbox() as box:
        said = box.run("install-hooks", "--no-backfill").stderr
        require("could not be fetched" not in said, "the embedding model from Hugging Face")
        assert box.report("status")["model"]["ready"], said


@pytest.fixture
def locale_of(tmp_path):
    """Return the variables of a locale with the encoding. Hooks run under `python -I`, which obeys nothing else."""

    def locale_of(encoding):
        require(sys.platform == "linux" and shutil.which("localedef"), "glibc's localedef")
        # Only the encoding's name matters. localedef warns of all that is left out, and makes the locale anyway.
        (tmp_path / "charmap").write_text(f"<code_set_name> {encoding}\nCHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n")
        command = ["localedef", "--force", "--charmap", tmp_path / "charmap", tmp_path / "legacy"]
        subprocess.run(command, input=b"LC_CTYPE\nEND LC_CTYPE\n", capture_output=True)
        variables = {"LOCPATH": str(tmp_path), "LC_ALL": "legacy"}
        probe = [sys.executable, "-I", "-S", "-c", "import sys; print(sys.stdout.encoding)"]
        assert subprocess.check_output(probe, env=variables, text=True).strip() == codecs.lookup(encoding).name
        return variables

    return locale_of


@pytest.fixture
def box(model):
    """A new installation with the real model."""
    with Sandbox() as box:
        yield box.install()


@pytest.fixture
def bare():
    """A scratch home with nothing installed, and no model to wait for."""
    with Sandbox(MEMSHARE_MODEL="none") as box:
        yield box


@pytest.fixture(scope="session")
def common(model):
    """One installation for the tests that can keep to a project of their own. Its home has an awkward name."""
    with Sandbox("Jane Doe's 記憶 $HOME " + "long-" * 16) as box:
        box.run("install-hooks", "--no-backfill")
        yield box


@pytest.fixture
def installed(bare):
    """A new installation with no model. Memories of core and user scope need one of their own."""
    return bare.install()


@pytest.fixture
def api():
    with MockApi() as api:
        yield api


@pytest.fixture
def ask(box, claude, api):
    """Send a prompt through the real Claude Code client, and return the session's id."""

    def ask(project, prompt, *arguments):
        environment = {
            **box.env,
            "TMPDIR": str(box.root),
            "ANTHROPIC_API_KEY": "sk-ant-dummy",
            "ANTHROPIC_BASE_URL": api.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }
        command = [claude, "-p", prompt, "--output-format", "json", *arguments]
        done = subprocess.run(
            command, cwd=project, env=environment, input=b"", capture_output=True, timeout=120, check=True
        )
        return json.loads(done.stdout)["session_id"]

    return ask


@pytest.fixture
def log_in(claude, api):
    """Give an installation the real client, with a dummy key and the mock API in the user's settings."""

    def log_in(box, llm="claude", key="sk-ant-dummy"):
        box.env |= {"MEMSHARE_LLM": llm, "PATH": f"{claude.parent}:/usr/bin:/bin"}
        variables = {"ANTHROPIC_BASE_URL": api.url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        variables |= {"ANTHROPIC_API_KEY": key} if key else {}
        box.settings.write_text(json.dumps({**json.loads(box.settings.read_text()), "env": variables}))
        return box

    api.usual = answer()
    return log_in


@pytest.fixture(scope="session")
def node():
    require(shutil.which("node"), "Node.js")


@pytest.fixture
def claw(installed):
    return OpenClaw(installed)


@pytest.fixture
def local(installed, api):
    """An installation that distils with an OpenAI-compatible endpoint."""
    installed.env |= {"MEMSHARE_LLM": "openai", "MEMSHARE_LLM_URL": f"{api.url}/v1"}
    api.usual = answer()
    return installed


@pytest.fixture
def hub(tmp_path):
    (tmp_path / "hub").mkdir()
    return tmp_path / "hub"


@pytest.fixture
def machine(tmp_path, hub):
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(Machine(tmp_path / name, hub))


@pytest.fixture
def laptop(machine):
    return machine("laptop")


@pytest.fixture
def desktop(machine):
    return machine("desktop")


@pytest.fixture
def dev(tmp_path):
    (tmp_path / "hub").mkdir()
    with Machine(tmp_path / "dev", tmp_path / "hub") as machine:
        check_out(machine, "main")
        yield machine
