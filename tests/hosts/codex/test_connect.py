import json
import tomllib

import pytest

from memshare.errors import MemshareError
from memshare.hosts.codex import checks, install
from memshare.hosts.codex.config import HOOKS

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
    return "\n".join(install.install(home, install.find(home)))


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
    list(install.uninstall(home))
    assert path.read_bytes().decode().rstrip() == config.rstrip()


def test_what_the_user_adds_later_outlives_a_disconnect(home, folder):
    hooks, config = folder / "hooks.json", folder / "config.toml"
    hooks.write_text(json.dumps({"hooks": {"Stop": [OWN]}}))
    connect(home)
    content = json.loads(hooks.read_text())
    content["hooks"]["UserPromptSubmit"].append(OWN)
    hooks.write_text(json.dumps(content))
    config.write_text(config.read_text() + (later := "\n# My colours.\n[tui]\nx = 1\n"))
    list(install.uninstall(home))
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
    assert json.dumps(HOOKS.settings(home), indent=2) in said
    assert "an MCP server of your own" in said
    with pytest.raises(MemshareError, match="has no hooks of ours"):
        checks.link(home, None)
    list(install.uninstall(home))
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
    assert "recalled in Claude Code" in said
    assert "sent to Claude (haiku) on the login of ~/.claude, whichever provider Codex itself uses" in said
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
