import json

import pytest

from memshare.hosts.claude_code.settings_file import EVENTS

THEIRS = {
    "model": "opus",
    "notes": {"語": [1.5, None]},
    "hooks": {
        "Stop": [{"matcher": "", "hooks": [{"type": "command", "command": "notify-send memshare done"}]}],
        "PreToolUse": [],
    },
}


def test_installing_twice_and_uninstalling_leaves_the_file_as_it_was(bare):
    original = (json.dumps(THEIRS, indent="\t", ensure_ascii=False) + "\n").replace("\n", "\r\n").encode()
    bare.settings.write_bytes(original)
    assert str(bare.settings) in bare.run("install-hooks").stdout
    installed = bare.settings.read_bytes()
    assert "already" in bare.run("install-hooks").stdout
    assert bare.settings.read_bytes() == installed
    assert bare.settings.with_name("settings.json.memshare-backup").read_bytes() == original
    hooks = json.loads(installed)["hooks"]
    assert [len(hooks[event]) for event in EVENTS] == [1, 2, 1, 1, 1, 1]
    assert all(hooks[event][-1]["hooks"][0]["timeout"] > 5 for event in EVENTS)

    bare.run("server", "start")
    bare.run("uninstall-hooks")
    assert bare.settings.read_bytes() == original
    assert bare.server_pid() is None
    assert (bare.data / "memory.db").exists()


@pytest.mark.parametrize("content", [None, b"", b"\xef\xbb\xbf{}", b"  {\r\n}\r\n"])
def test_a_missing_or_empty_file_is_fine_and_no_empty_key_is_left(bare, content):
    if content is not None:
        bare.settings.write_bytes(content)
    bare.run("install-hooks")
    assert list(json.loads(bare.settings.read_text())["hooks"]) == list(EVENTS)
    bare.run("uninstall-hooks")
    assert json.loads(bare.settings.read_text()) == {}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  "model": "opus",\n  // mine\n}', "line 3, column 3"),
        (b"[]", "object"),
        (b'{"hooks": "x"}', "at hooks"),
        ("{}".encode("utf-16"), "UTF-8"),
    ],
)
@pytest.mark.parametrize("command", ["install-hooks", "uninstall-hooks"])
def test_an_invalid_file_is_left_alone(bare, command, content, cause):
    bare.settings.write_bytes(content)
    done = bare.run(command, check=False)
    assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (1, 1, True)
    assert bare.settings.read_bytes() == content


def test_a_symlink_stays_one_and_the_file_keeps_its_mode(bare):
    real = bare.home / "dotfiles.json"
    real.write_text("{}")
    real.chmod(0o640)
    bare.settings.symlink_to(real)
    bare.run("install-hooks")
    assert bare.settings.is_symlink()
    assert (real.stat().st_mode & 0o777, "hooks" in real.read_text()) == (0o640, True)


def test_an_older_installations_entry_is_replaced_even_in_a_shared_group(bare):
    old = {"type": "command", "command": "'/old/python' -I -S '/old/memshare/hooks/memshare_hook.py' stop || true"}
    theirs = {"type": "command", "command": "say done"}
    bare.settings.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [old, theirs]}]}}))
    bare.run("install-hooks")
    kept, ours = json.loads(bare.settings.read_text())["hooks"]["Stop"]
    assert kept == {"hooks": [theirs]}
    assert "/old/" not in str(ours)


def test_the_config_folder_and_the_data_folder_can_be_moved(bare):
    moved = {"CLAUDE_CONFIG_DIR": str(bare.home / "config"), "MEMSHARE_HOME": str(bare.home / "my data")}
    bare.run("install-hooks", **moved)
    assert not bare.settings.exists()
    bare.settings = bare.home / "config" / "settings.json"
    bare.hook("SessionStart", bare.home)  # The client need not have the variable.
    assert "Stopped" in bare.run("server", "stop", **moved).stdout
    assert not bare.data.exists()


def test_project_scope_uses_the_uncommitted_file_and_is_undone_from_anywhere(bare):
    project = bare.project()
    bare.run("install-hooks", "--scope", "project", cwd=project)
    local = project / ".claude" / "settings.local.json"
    assert (bare.settings.exists(), "hooks" in local.read_text()) == (False, True)
    bare.run("uninstall-hooks")
    assert json.loads(local.read_text()) == {}


def test_a_dry_run_writes_nothing(bare):
    assert "UserPromptSubmit" in bare.run("install-hooks", "--dry-run").stdout
    assert list(bare.home.rglob("*")) == [bare.settings.parent]


def test_purge_asks_first_and_deletes_only_what_is_ours(bare):
    bare.run("install-hooks")
    bare.converse(bare.project(), "Keep this.")
    assert bare.run("uninstall-hooks", "--purge", stdin="n\n", check=False).returncode == 1
    assert bare.files_holding("Keep this")
    (bare.data / "thesis.tex").touch()
    bare.run("uninstall-hooks", "--purge", stdin="y\n")
    assert [path.name for path in bare.data.iterdir()] == ["thesis.tex"]


def test_tools_and_commands_come_and_go(bare):
    registry, theirs = bare.home / ".claude.json", {"theme": "dark", "mcpServers": {"other": {"command": "x"}}}
    registry.write_text(json.dumps(theirs))
    bare.run("install-hooks")
    assert list(json.loads(registry.read_text())["mcpServers"]) == ["other", "memshare"]
    assert {path.stem for path in bare.home.glob(".claude/commands/*")} == {"dreaming", "forget", "recall", "remember"}
    bare.run("uninstall-hooks")
    assert json.loads(registry.read_text()) == theirs
    assert list(bare.settings.parent.iterdir()) == [bare.settings]


def test_the_users_own_commands_and_server_are_never_touched(bare):
    bare.run("install-hooks")
    commands = bare.settings.parent / "commands"
    (commands / "recall.md").unlink()
    (bare.settings.parent / "skills" / "recall").mkdir(parents=True)
    own = {
        commands / "remember.md": "Write it in my diary.",
        commands / "forget.md": (commands / "forget.md").read_text() + "Ask twice.",
        bare.home / ".claude.json": json.dumps({"mcpServers": {"memshare": {"command": "my-wrapper"}}}),
    }
    for path, content in own.items():
        path.write_text(content)
    bare.settings.unlink()
    assert "your own stays in place of /remember, /recall and /forget" in bare.run("install-hooks").stdout
    assert "permissions" not in bare.settings.read_text()  # They would be for the user's server.
    bare.run("uninstall-hooks")
    assert {path: path.read_text() for path in [*commands.iterdir(), bare.home / ".claude.json"]} == own


def test_only_the_read_only_tools_of_the_project_run_unasked(bare):
    bare.settings.write_text(before := '{"permissions": {"allow": ["Bash(ls)"]}, "cleanupPeriodDays": 1e400}')
    assert "read-only tools unasked" in bare.run("install-hooks").stdout
    own, *ours = json.loads(bare.settings.read_text())["permissions"]["allow"]
    names = ["search", "show", "timeline", "sessions", "about"]
    assert (own, ours) == ("Bash(ls)", [f"mcp__memshare__{name}" for name in names])
    bare.run("uninstall-hooks")
    assert bare.settings.read_text() == before


def test_after_an_upgrade_the_user_is_told_to_install_again(installed):
    assert "install-hooks" not in installed.hook("SessionStart", installed.home, source="startup")
    settings = json.loads(installed.settings.read_text())
    choose = settings["hooks"]["UserPromptSubmit"][0]["hooks"].pop()
    assert (choose["async"], choose["timeout"] > 60) == (True, True)
    installed.settings.write_text(json.dumps(settings))
    told = json.loads(installed.hook("SessionStart", installed.home, source="startup"))["systemMessage"]
    for message in (told, installed.failures()["hooks"]):
        assert "lacks hooks of this release (choose). Run `memshare install-hooks`." in message
    assert installed.install().failures() == {}
