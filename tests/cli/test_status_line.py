import json

import pytest

from memshare.home import Home
from tests.support.in_process import InProcess

OURS = "python -P -m memshare statusline"
PORT = "The staging database listens on port 5544."


def test_the_installed_line_describes_the_session_and_never_starts_a_server(bare):
    data = bare.root / "Jane's 記憶" / ".memshare"
    bare.settings.write_text(before := '{\n    "model": "opus"\n}\n')
    bare.run("statusline", "on", MEMSHARE_HOME=str(data))
    command = json.loads(bare.settings.read_text())["statusLine"]["command"]
    shop, blog = bare.project("shop"), bare.project("blog")

    def shown(folder=shop, payload=None, **variables):
        fields = {"session_id": "one", "cwd": str(bare.home), "workspace": {"project_dir": str(folder)}}
        done = bare.shell(command, payload or json.dumps(fields).encode(), shop, **variables)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode().removeprefix("memshare: ").removesuffix("\n")

    assert (shown(), data.exists()) == ("nothing stored yet", False)
    with InProcess(data.parent) as store:
        store.call("remember", text=PORT, folder=str(shop))
        store.call("remember", text="Answer briefly.", folder=str(shop), scope="core")
        assert PORT in store.recall(shop, "which port does the staging database listen on?", "one")
        store.configure(exclude=[str(blog)])
    assert shown() == "2 memories · 1 note recalled"
    assert shown(payload=b"[1") == shown(payload=b'{"session_id": 1, "workspace": []}') == "2 memories"
    assert shown(blog) == "off in this project"
    assert shown(MEMSHARE_DISABLE="1") == "off for this session"
    bare.run("pause", MEMSHARE_HOME=str(data))
    assert shown() == "paused"
    Home(data).config.write_text("exclude = [")
    bare.run("resume", MEMSHARE_HOME=str(data))
    assert shown() == "not working, see `memshare doctor`"
    assert not list(data.glob("*.lock"))

    bare.run("statusline", "off")
    assert bare.settings.read_text() == before


@pytest.mark.parametrize("own", ["~/line.sh", f"{OURS}; date", f"cat|{OURS}"])
def test_the_users_own_line_is_neither_replaced_nor_removed(bare, own):
    bare.settings.write_text(before := json.dumps({"statusLine": {"type": "command", "command": own}}))
    done = bare.run("statusline", "on", check=False)
    assert (done.returncode, "of your own" in done.stderr, "-m memshare statusline" in done.stderr) == (1, True, True)
    assert ("not on" in bare.run("statusline", "off").stdout, bare.settings.read_text()) == (True, before)


def test_uninstalling_takes_the_line_out(bare):
    bare.run("statusline", "on")
    assert "already" in bare.run("statusline", "on").stdout
    assert "Removed the status line" in bare.run("uninstall-hooks").stdout
    assert json.loads(bare.settings.read_text()) == {}


def test_a_running_server_gives_the_same_reports_and_is_left_as_it_is(installed):
    box, shop = installed, installed.project()
    box.remember(shop, PORT)
    pid = box.server_pid()

    def reports(**variables):
        line = box.run("statusline", stdin=json.dumps({"cwd": str(shop)}), **variables).stdout
        return line, json.loads(box.run("status", "--json", **variables).stdout) | {"server": None}

    cases = [{}, {"MEMSHARE_DISABLE": "1"}, {"MEMSHARE_EXCLUDE": str(shop)}, {"MEMSHARE_MODEL": "another"}]
    served = [reports(**variables) for variables in cases]
    assert (served[0][0], box.server_pid()) == ("memshare: 1 memory\n", pid)
    box.run("server", "stop")
    assert ([reports(**variables) for variables in cases], box.server_pid()) == (served, None)
