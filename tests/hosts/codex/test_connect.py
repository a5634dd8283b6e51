import json
import tomllib

import pytest

from memshare.errors import MemshareError
from memshare.hosts.registry import for_mcp_client
from tests.support import sandbox

OWN = {"hooks": [{"type": "command", "command": "notify"}]}
CONFIGS = [
    "",
    '# Mine.\nmodel = "gpt"   # Fast.\n',
    '[mcp_servers.docs]\ncommand = "docs"\n\n# On trial.\n[features]\nmemories = true\n',
    'mcp_servers = { docs = { command = "docs" } }\n',
    'mcp_servers.docs.command = "docs"\nmodel = "gpt"\n',
    '[mcp_servers.a]\ncommand = "a"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "b"',
    'model = "gpt"\r\n[tui]\r\nx = 1\r\n',
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / ".codex").mkdir()
    return tmp_path / ".codex"


def connect(home):
    return sandbox.connect(home, "codex")


@pytest.mark.parametrize("config", CONFIGS)
def test_the_users_config_is_kept(home, folder, config, monkeypatch):
    monkeypatch.setenv("MEMSHARE_HOME", str(home.root))
    path = folder / "config.toml"
    path.write_bytes(config.encode())
    connect(home)
    content, expected = tomllib.loads(path.read_text()), tomllib.loads(config)
    assert content["mcp_servers"].pop("memshare")["env"] == {"MEMSHARE_HOME": str(home.root)}
    assert content == {"mcp_servers": {}} | expected
    assert connect(home).count("already has") == 2
    sandbox.disconnect(home, "codex")
    assert path.read_bytes().decode().rstrip() == config.rstrip()


def test_what_the_user_adds_later_outlives_a_disconnect(home, folder):
    hooks, config = folder / "hooks.json", folder / "config.toml"
    hooks.write_text(json.dumps({"hooks": {"Stop": [OWN]}}))
    connect(home)
    content = json.loads(hooks.read_text())
    content["hooks"]["UserPromptSubmit"].append(OWN)
    hooks.write_text(json.dumps(content))
    config.write_text(config.read_text() + (later := "\n# My colours.\n[tui]\nx = 1\n"))
    sandbox.disconnect(home, "codex")
    # Codex trusts a hook by its position, so the empty group has to stay.
    assert json.loads(hooks.read_text()) == {"hooks": {"Stop": [OWN], "UserPromptSubmit": [{"hooks": []}, OWN]}}
    assert config.read_text().strip() == later.strip()


@pytest.mark.parametrize(("name", "content"), [("config.toml", "model = "), ("hooks.json", '{"hooks": []}')])
def test_a_broken_file_stops_it_before_anything_is_changed(home, folder, name, content):
    (folder / name).write_text(content)
    with pytest.raises(MemshareError, match=f"{name} .* was left as it is"):
        connect(home)
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [(name, content)]


def test_a_read_only_file_gets_the_lines_to_add_and_a_server_of_the_users_stays(home, folder):
    (folder / "config.toml").write_text(own := '[mcp_servers.memshare]\ncommand = "mine"\n')
    (folder / "hooks.json").write_text("{}")
    (folder / "hooks.json").chmod(0o444)
    said = connect(home)
    assert '"UserPromptSubmit": [' in said
    assert "your own stays in place of the MCP tools" in said
    with pytest.raises(MemshareError, match="is read-only, and lacks the hooks"):
        sandbox.check(home, "codex", "codex")
    sandbox.disconnect(home, "codex")
    assert [(folder / name).read_text() for name in ("config.toml", "hooks.json")] == [own, "{}"]


@pytest.mark.slow
def test_the_commands_say_what_will_happen(bare):
    assert "Codex was not found" in bare.run("connect", "codex", check=False).stderr
    assert "only for OpenClaw" in bare.run("connect", "codex", "--publish", check=False).stderr
    folder = bare.home / "elsewhere"
    folder.mkdir()
    bare.run("server", "start")
    assert "Codex is installed too" in bare.run("install-hooks", CODEX_HOME=str(folder)).stdout
    said = bare.run("connect", "codex", CODEX_HOME=str(folder), MEMSHARE_LLM="claude").stdout
    assert "recalled in your other agents" in said
    assert "go to no language model. `memshare connect codex --send-to-claude` allows" in said
    assert "will ask you to trust the hooks" in said
    assert bare.report("status")["codex"] == {"folder": str(folder)}

    # With no `codex` to ask, doctor goes by the approvals in its config.
    names = "session_start user_prompt_submit post_tool_use subagent_start session_end".split()
    with (folder / "config.toml").open("a") as file:
        file.writelines(f'[hooks.state."{folder}/hooks.json:{name}:0:0"]\ntrusted_hash = "x"\n' for name in names)
    assert "does not run the hooks for Stop until" in bare.failures()["codex"]

    assert "Codex is still connected" in bare.run("uninstall-hooks").stdout
    assert list(bare.failures()) == ["codex"]  # Using Codex alone is no fault.
    bare.run("uninstall-hooks", "--purge", "--yes")
    assert "memshare" not in (folder / "config.toml").read_text() + (folder / "hooks.json").read_text()
    assert not bare.data.exists()


@pytest.mark.slow
def test_copies_of_claude_codes_entries_are_reported_replaced_and_purged(installed):
    (folder := installed.home / ".codex").mkdir()
    server = json.loads((installed.home / ".claude.json").read_text())["mcpServers"]["memshare"]
    copies = {
        folder / "hooks.json": json.dumps({"hooks": json.loads(installed.settings.read_text())["hooks"]}),
        folder / "config.toml": f'[mcp_servers.memshare]\ncommand = "python"\nargs = {json.dumps(server["args"])}\n',
    }

    def copy():
        for path, content in copies.items():
            path.write_text(content)

    def left():
        return "".join(path.read_text() for path in copies)

    copy()
    assert "Codex is not connected and gets nothing" in installed.failures()["codex"]
    installed.run("connect", "codex")
    assert left().count("memshare_hook.py") == left().count("memshare_hook.py' codex-") == 6
    assert "--claude-code" not in left()
    copy()
    assert "does not belong there" in installed.failures()["codex"]
    for command in (["disconnect", "codex"], ["uninstall-hooks", "--purge", "--yes"]):
        copy()
        installed.run(*command)
        assert "memshare" not in left()


def test_the_tools_serve_the_agent_that_they_were_registered_for_or_one_set_up_by_hand(home, folder):
    def served(registered_for, client):
        try:
            return for_mcp_client(home, registered_for, client).name
        except MemshareError:
            return None

    assert served("claude-code", "claude-code") == served("", "cursor-vscode") == served("", "") == "claude-code"
    assert {served("claude-code", "cursor-vscode"), served("", "codex-mcp-client"), served("codex", "")} == {None}
    connect(home)
    assert served("", "codex-mcp-client") == served("codex", "codex-mcp-client") == "codex"
    assert served("claude-code", "codex-mcp-client") is None
