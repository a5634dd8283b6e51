"""The Claude Code plugin. Its environment borrows this one's packages, so pip has only memshare to install."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from memshare import __version__
from memshare.cli.commands import cli
from memshare.errors import MemshareError
from memshare.hosts.claude_code import managed, settings_file
from memshare.hosts.installer.edits import UNASKED_TOOLS
from tests.support.mock_api import text, tool
from tests.support.sandbox import CHECKOUT, check, connect, eventually

FACT = "The staging database listens on port 5544."
PROMPT = "which port does the staging database use?"
HOOKS = json.loads((CHECKOUT / "install/plugin/hooks.json").read_text())["hooks"]
MANIFEST = ".claude-plugin/plugin.json"
INTEL_MAC = "echo Darwin"  # As `uname`, this makes a build fail at once.


class Plugin:
    """Runs the plugin's commands as the client does, in a session that a person attends."""

    def __init__(self, box, root):
        self.box, self.root, self.project = box, root, box.project("shop")
        self.data = box.settings.parent / "plugins/data/memshare-memshare"
        self.variables = {"CLAUDE_PLUGIN_ROOT": str(root), "CLAUDE_PLUGIN_DATA": str(self.data)}

    def hook(self, event, cwd=None, session=None, prompt=PROMPT, **variables):
        cwd, command = cwd or self.project, HOOKS[event][0]["hooks"][0]["command"]
        payload = self.box.payload(event, cwd, session, prompt=prompt, source="startup")
        done = self.box.shell(command, payload, cwd, **self.variables, **variables)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    def told(self, event, *args, **variables):
        return json.loads(self.hook(event, *args, **variables) or "{}").get("systemMessage", "")

    def wait_for_build(self):
        assert eventually(lambda: not self.box.processes("__main__.py\0build"), 180)
        assert eventually(lambda: (self.data / "notice").exists(), 180)

    def start_tools(self):
        server = json.loads((self.root / MANIFEST).read_text())["mcpServers"]["memshare"]
        arguments = [argument.replace("${CLAUDE_PLUGIN_ROOT}", str(self.root)) for argument in server["args"]]
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        environment = {**self.box.env, **self.variables}
        return subprocess.Popen([server["command"], *arguments], cwd=self.project, env=environment, **options)


def request(server, method, **params):
    print(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}), file=server.stdin)
    return json.loads(server.stdout.readline())["result"]


@pytest.fixture
def box(bare, put_program):
    bare.env["PATH"] = f"{put_program('uname', INTEL_MAC)}:{bare.env['PATH']}"
    put_program("python3", f'exec "{sys.executable}" "$@"')
    put_program("sysctl", "exit 1")
    return bare


@pytest.fixture
def plugin(box, source):
    return Plugin(box, source)


def borrow_packages(environment):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(path for path in sys.path if path.endswith("site-packages")))


def test_the_plugin_has_the_packages_version():
    assert json.loads((CHECKOUT / MANIFEST).read_text())["version"] == __version__


def test_the_plugin_has_the_hooks_that_install_hooks_registers(installed):
    expected = json.loads(installed.settings.read_text())["hooks"]
    for hook in (hook for [group] in expected.values() for hook in group["hooks"]):
        name = shlex.split(hook["command"])[4]
        hook["command"] = f'sh "${{CLAUDE_PLUGIN_ROOT}}/install/plugin/run" {name} 2>/dev/null || true'
    [permission] = HOOKS["PreToolUse"]
    assert {**expected, "PreToolUse": [permission]} == HOOKS
    assert permission["matcher"] == f"^mcp__plugin_memshare_memshare__({'|'.join(UNASKED_TOOLS)})$"


def test_from_installing_to_removing_with_the_real_client(
    plugin, box, claude, api, ask, put_program, registry_variables
):
    def manage(*arguments):
        environment = {**box.env, "TMPDIR": str(box.root), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        done = subprocess.run([claude, "plugin", *arguments], cwd=box.home, env=environment, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr

    shop, gate = plugin.project, box.root / "gate"
    box.env |= registry_variables
    waiting = f'while [ -d "{box.root}" ] && [ ! -e "{gate}" ]; do sleep 0.1; done'
    put_program("uname", f'{waiting}; exec {shutil.which("uname")} "$@"')
    manage("validate", "--strict", plugin.root)
    manage("marketplace", "add", plugin.root)
    manage("install", "memshare@memshare")
    borrow_packages(plugin.data / "venv")

    # The build is held up, and nothing waits for it.
    ask(shop, FACT)
    assert "installing in the background" in plugin.told("SessionStart")
    private = box.write_session(shop, "The staging database is called walrus.")
    plugin.hook("Stop", session=private, MEMSHARE_DISABLE="1")
    with plugin.start_tools() as tools:
        client = {"name": "claude-code", "version": "1"}
        request(tools, "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        assert request(tools, "tools/list") == {"tools": []}
        gate.touch()
        plugin.wait_for_build()
        assert plugin.told("Stop", CLAUDE_CODE_SESSION_ATTENDED="0") == ""
        notice = plugin.told("Stop")
        assert f"memshare {__version__} is ready" in notice, (plugin.data / "build.log").read_text()
        assert "nothing is sent to a language model" in notice
        assert plugin.told("Stop") == ""
        assert json.loads(tools.stdout.readline())["method"] == "notifications/tools/list_changed"
        search = {"name": "search", "arguments": {"query": "staging database"}}
        assert eventually(lambda: FACT in str(request(tools, "tools/call", **search)))
    assert "hooks" not in json.loads(box.settings.read_text())

    ask(shop, PROMPT)
    assert (api.last_sent().count("<memory_recall>"), FACT in api.last_sent()) == (1, True)
    assert box.files_holding("walrus") == []
    api.replies = [[tool("mcp__plugin_memshare_memshare__remember", text="Invoices go by country.")], [text("Saved.")]]
    ask(shop, "/remember Invoices go by country.")
    assert "Remembered, in scope project" in api.last_sent()
    api.replies = [[tool("mcp__plugin_memshare_memshare__search", query="invoices")], [text("Found.")]]
    ask(shop, "Search for it.", "--permission-mode", "default")  # Nobody is there to allow a tool.
    assert "Notes from earlier conversations" in api.last_sent()
    other_copy, box.executable = box.executable, str(box.home / ".local/bin/memshare")
    assert box.failures() == {}

    # An older release changes nothing. A newer one is built, and the old one serves even if that fails.
    manifest = (plugin.root / MANIFEST).read_text()
    put_program("uname", INTEL_MAC)
    (plugin.root / MANIFEST).write_text(manifest.replace(__version__, "0.0.9"))
    log = (plugin.data / "build.log").stat()
    assert "Invoices" in plugin.hook("SessionStart")
    assert (plugin.data / "build.log").stat() == log
    (plugin.root / MANIFEST).write_text(manifest.replace(__version__, "99.0.0"))
    assert "Invoices" in plugin.hook("SessionStart")
    plugin.wait_for_build()
    assert "99.0.0 could not be installed" in plugin.told("Stop")
    assert FACT in plugin.hook("UserPromptSubmit")
    (plugin.root / MANIFEST).write_text(manifest)

    box.executable = other_copy
    assert "plugin is enabled too" in box.run("install-hooks").stdout
    assert plugin.hook("UserPromptSubmit") == ""
    ask(shop, PROMPT)
    assert api.last_sent().count("<memory_recall>") == api.last_sent().count("<memory_briefing>") == 1
    assert "mcp__plugin_memshare" not in json.dumps(api.requests[-1])

    manage("uninstall", "memshare@memshare")
    assert not plugin.data.exists()
    assert "Invoices go by country." in box.listed(shop)
    assert FACT in box.recall(shop, PROMPT)


def test_a_failed_build_is_told_once_and_tried_again_by_the_next_session(plugin, home, monkeypatch):
    assert "installing" in plugin.told("UserPromptSubmit")  # The plugin was loaded into a running session.
    plugin.wait_for_build()
    assert "Intel" in plugin.told("UserPromptSubmit")
    assert plugin.told("UserPromptSubmit") == plugin.told("Stop") == ""
    assert "Trying again" not in plugin.told("SessionStart", CLAUDE_CODE_SESSION_ATTENDED="0")
    assert "Trying again" in plugin.told("SessionStart")
    plugin.wait_for_build()

    monkeypatch.setenv("HOME", str(plugin.box.home))
    monkeypatch.setattr(managed, "FOLDER", plugin.box.root)
    enabled, ban = {"enabledPlugins": {"memshare@memshare": True}}, {"allowManagedHooksOnly": True}
    for settings, policy, cause in [
        ({}, {}, "not enabled"),
        (enabled, {}, "Intel"),
        ({**enabled, "disableAllHooks": True}, {}, "disableAllHooks"),
        (enabled, ban, "allowManagedHooksOnly"),
        ({}, {**enabled, **ban}, "Intel"),
    ]:
        plugin.box.settings.write_text(json.dumps(settings))
        managed.main_file().write_text(json.dumps(policy))
        with pytest.raises(MemshareError, match=cause):
            check(home, "hooks")


def test_it_stays_idle_wherever_working_hooks_of_install_hooks_run(plugin, box, installed):
    shop, hooks, command = plugin.project, box.settings.read_text(), box.command("UserPromptSubmit")
    assert "stays idle" in plugin.told("SessionStart")
    assert plugin.told("SessionStart") == plugin.told("UserPromptSubmit") == ""

    (shop / ".claude").mkdir()
    box.settings.rename(shop / ".claude/settings.local.json")
    (shop / "api").mkdir()
    box.git(shop, "worktree", "add", "../worktree")
    for folder in (shop, shop / "api", box.home / "worktree"):
        assert plugin.told("UserPromptSubmit", folder) == ""
    assert not (plugin.data / "build.log").exists()

    leftovers = json.loads(hooks.replace(sys.executable, "/gone/python"))
    leftovers["permissions"] = {"allow": [f"Bash({command})"]}
    box.settings.write_text(json.dumps(leftovers))
    assert "installing" in plugin.told("UserPromptSubmit", box.project("blog"))
    plugin.wait_for_build()


@pytest.fixture
def enter_plugin(tmp_path, monkeypatch):
    """Make this process look as if it ran in the plugin's environment."""
    (tmp_path / "plugin").symlink_to(CHECKOUT)
    return lambda: monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))


def test_its_set_up_takes_out_hooks_whose_environment_is_gone(home, tmp_path, monkeypatch, enter_plugin):
    (python := tmp_path / "python").touch()
    monkeypatch.setattr(sys, "executable", str(python))
    connect(home)
    enter_plugin()
    connect(home)
    assert str(python) in settings_file.user_file().read_text()
    python.unlink()
    connect(home)
    assert json.loads(settings_file.user_file().read_text()) == {}


def test_enabled_for_one_project_it_reads_only_that_history(bare, monkeypatch, enter_plugin):
    shop = bare.project()
    for project in (shop, bare.project()):
        bare.write_session(project, FACT)
    monkeypatch.setenv("HOME", str(bare.home))
    monkeypatch.chdir(shop)
    enter_plugin()
    assert "read 1 past" in CliRunner().invoke(cli, ["install-hooks", "--dry-run"]).output
    bare.settings.write_text(json.dumps({"enabledPlugins": {"memshare@memshare": True}}))
    assert "read 2 past" in CliRunner().invoke(cli, ["install-hooks", "--dry-run"]).output
