import json
import subprocess

import pytest

from memshare.errors import MemshareError
from tests.support import sandbox


@pytest.fixture
def folder(tmp_path):
    (tmp_path / ".copilot" / "logs").mkdir(parents=True)
    return tmp_path / ".copilot"


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.suffix != ".memshare-backup")
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    "servers",
    [
        None,
        '{\n  "mcpServers": {}\n}\n',
        '{"mcpServers":{"docs":{"command":"docs","args":[]}}}',
        '// Mine.\r\n{\r\n\t"mcpServers": {\r\n\t\t"docs": {"command": "docs"}, // On trial.\r\n\t},\r\n}\r\n',
    ],
)
def test_a_disconnect_leaves_the_users_files_as_they_were(home, folder, servers):
    if servers:
        (folder / "mcp-config.json").write_bytes(servers.encode())
        (folder / "hooks").mkdir()
        (folder / "hooks" / "mine.json").write_text("{}")
    before = contents(folder)
    sandbox.connect(home, "copilot")
    assert '"--copilot"' in (folder / "mcp-config.json").read_text()
    assert sandbox.connect(home, "copilot").count("already has") == 2
    sandbox.disconnect(home, "copilot")
    assert contents(folder) == before


def test_a_server_that_the_user_adds_later_and_a_hook_file_of_theirs_stay(home, folder):
    (folder / "hooks").mkdir()
    (own := folder / "hooks" / "memshare.json").write_text('{"hooks": {}}')
    assert "your own stays in place of the hooks" in sandbox.connect(home, "copilot")
    servers = json.loads((path := folder / "mcp-config.json").read_text())["mcpServers"]
    path.write_text(json.dumps({"mcpServers": {**servers, "docs": {}}}))
    sandbox.disconnect(home, "copilot")
    assert (json.loads(path.read_text()), own.read_text()) == ({"mcpServers": {"docs": {}}}, '{"hooks": {}}')


def test_a_broken_file_stops_it_before_anything_is_changed(home, folder):
    (folder / "mcp-config.json").write_text('{"mcpServers": ')
    before = contents(folder)
    with pytest.raises(MemshareError, match=r"mcp-config\.json .* was left as it is"):
        sandbox.connect(home, "copilot")
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("event", "variables"),
    [
        (b'{"sessionId": "s1", "prompt": "From an editor that reads the same file"}', {}),
        (b'{"sessionId": "a1", "parentAgentId": "s1", "prompt": "Of a subagent"}', {"COPILOT_PROJECT_DIR": "/shop"}),
        (b'\xff{"sessionId": ', {"COPILOT_PROJECT_DIR": "/shop"}),
    ],
)
def test_the_hooks_pass_over_what_is_not_from_a_session_of_copilots(home, folder, event, variables):
    sandbox.connect(home, "copilot")
    before, environment = contents(home.root), {"HOME": str(folder.parent), **variables}
    for [handler] in json.loads((folder / "hooks" / "memshare.json").read_text())["hooks"].values():
        done = subprocess.run(handler["bash"], shell=True, input=event, env=environment, capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert contents(home.root) == before


@pytest.mark.slow
def test_doctor_finds_each_fault_and_purge_disconnects(bare):
    assert "Copilot was not found" in bare.run("connect", "copilot", check=False).stderr
    (folder := bare.home / "elsewhere").mkdir()
    (settings := folder / "settings.json").write_text('// Mine.\n{"hooks": {"userPromptSubmitted": [{"bash": "x"}]}}')
    said = bare.run("connect", "copilot", COPILOT_HOME=str(folder), MEMSHARE_LLM="claude").stdout
    assert "go to no language model. `memshare connect copilot --send-to-claude` allows" in said
    assert f"the prompt hook in {settings}" in bare.run("doctor").stdout

    settings.write_text('{"disableAllHooks": true}')
    assert "disableAllHooks is true" in bare.failures()["copilot"]
    hooks = folder / "hooks" / "memshare.json"
    hooks.write_text(hooks.read_text().replace("preCompact", "other"))
    assert "lacks the hook for preCompact" in bare.failures()["copilot"]

    bare.run("uninstall-hooks", "--purge", "--yes")
    assert (list(folder.iterdir()), bare.data.exists()) == ([settings], False)
