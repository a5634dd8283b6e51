"""Installing where the client's files are read-only or managed, in a subfolder, or where no hook is answered."""

import json
import re
import subprocess

import pytest

from memshare.cli import install
from memshare.errors import MemshareError
from memshare.hosts.claude_code import managed, settings_file
from memshare.hosts.registry import DEFAULT
from tests.support.sandbox import check, connect, disconnect


@pytest.fixture(autouse=True)
def managed_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(managed, "FOLDER", tmp_path / "managed")
    return managed.FOLDER


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


@pytest.mark.parametrize("checkout", ["shop", "worktree"])
def test_a_subfolders_tools_are_registered_under_the_main_git_root(home, tmp_path, monkeypatch, checkout):
    git = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", "-C", tmp_path / "shop"]
    (tmp_path / "shop").mkdir()
    for arguments in ("init", "commit --allow-empty -m start", "worktree add ../worktree"):
        subprocess.run([*git, *arguments.split()], check=True, capture_output=True)
    (folder := tmp_path / checkout / "api").mkdir()
    monkeypatch.chdir(folder)
    connect(home, scope="project")
    assert list(json.loads((tmp_path / ".claude.json").read_text())["projects"]) == [str(tmp_path.resolve() / "shop")]


@pytest.mark.parametrize(("name", "key"), [(".claude/settings.json", "hooks"), (".claude.json", "mcpServers")])
def test_a_read_only_file_gets_the_lines_to_add_and_to_take_out(home, tmp_path, name, key):
    (path := write(tmp_path / name, {})).chmod(0o444)
    said = list(DEFAULT.setup(home, {}).connect(None))
    [lines] = [json.loads(line) for line in said if line.startswith("{")]
    assert (next(iter(lines)), path.read_text(), list(tmp_path.rglob("*-backup"))) == (key, "{}", [])
    assert (tmp_path / ".claude/commands/recall.md").exists()

    path.unlink()
    write(path, lines).chmod(0o444)
    assert "is read-only" not in connect(home)
    assert f"{path} is read-only" in disconnect(home)
    assert json.loads(path.read_text()) == lines


def test_hooks_that_could_not_be_written_fail_the_command(bare):
    write(bare.settings, {}).chmod(0o444)
    done = bare.run("install-hooks", check=False)
    assert (done.returncode, done.stderr.count("\n"), '"UserPromptSubmit": [' in done.stdout) == (1, 1, True)
    assert f"{bare.settings} is read-only" in done.stderr


@pytest.mark.parametrize("name", ["managed-settings.json", "managed-settings.d/10-hooks.json"])
@pytest.mark.parametrize(
    "policy", [{"allowManagedHooksOnly": True}, {"disableAllHooks": True}, {"strictPluginOnlyCustomization": ["hooks"]}]
)
def test_managed_settings_that_ban_our_hooks_fail_the_checks(home, managed_folder, name, policy):
    connect(home)
    path = write(managed_folder / name, policy)
    for run in (lambda: check(home, "hooks"), DEFAULT.setup(home, {}).require_working):
        with pytest.raises(MemshareError, match=f"{next(iter(policy))} in {path}"):
            run()
    write(managed_folder / "managed-settings.d/20-later.json", dict.fromkeys(policy, False))
    assert check(home, "hooks") == str(settings_file.user_file())


def test_our_hooks_may_be_among_the_managed_ones(home):
    path = write(managed.main_file(), {"allowManagedHooksOnly": True})
    path.write_bytes(settings_file.hooks_in(path, home).added(path.read_bytes()))
    assert check(home, "hooks") == str(path)


@pytest.mark.slow
def test_the_command_runs_a_hook_and_leaves_no_trace_of_it(bare):
    assert "The hooks work." in bare.run("install-hooks", MEMSHARE_DISABLE="1").stdout
    assert (bare.server_pid(), bare.files_holding("deployment")) == (None, [])


@pytest.mark.slow
def test_a_server_that_does_not_start_fails_the_command_with_the_cause(bare):
    (bare.data / "server.sock").mkdir(parents=True)
    done = bare.run("install-hooks", check=False)
    assert (done.returncode, "hooks work" in done.stdout) == (1, False)
    assert re.search(r"did not start: .*server\.sock", done.stderr)


def test_a_hook_that_cannot_run_is_noticed_though_the_server_starts(home, monkeypatch):
    monkeypatch.setattr("sys.executable", "/gone/python")
    monkeypatch.setattr(install, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(install.remote, "call", lambda _ping: None)
    connect(home)
    with pytest.raises(MemshareError, match="no answer"):
        install._try_prompt_hook(DEFAULT.setup(home, {}))
