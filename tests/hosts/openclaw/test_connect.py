import json

import json5
import pytest

from tests.support.openclaw import OpenClaw
from tests.support.openclaw_stores import message

TYPED = """\ufeff// My assistant, 記憶.\r
{\r
  agents: {defaults: {workspace: '~/desk'}, list: [{id: 'main'}, {id: 'Ops', workspace: '~/ops'},]},\r
  plugins: {allow: ['memory-core']}, /* Nothing else. */\r
  gateway: {auth: {token: '${TOKEN}'}},\r
}\r
""".encode()


def test_connect_keeps_the_users_config_and_disconnect_puts_back_its_bytes(claw):
    box = claw.box
    claw.config.write_bytes(TYPED)
    assert "memshare connect openclaw" in box.run("install-hooks", "--no-backfill").stdout
    said = claw.connect()
    assert f"main ({box.home}/desk), ops ({box.home}/ops)" in said
    assert all(line.rstrip(b",") in claw.config.read_bytes() for line in TYPED.splitlines() if b"plugins" not in line)
    assert "/* Nothing else. */" in claw.config.read_text()
    config = json5.loads(claw.config.read_text("utf-8-sig"))
    assert config["gateway"] == {"auth": {"token": "${TOKEN}"}}
    assert config["plugins"]["allow"] == ["memory-core", "memshare"]
    assert config["plugins"]["entries"]["memshare"]["hooks"] == {"allowConversationAccess": True}
    assert "memshare" in config["mcp"]["servers"]
    assert box.failures() == {}

    assert "already has" in claw.connect()
    assert json5.loads(claw.config.read_text("utf-8-sig")) == config
    box.run("disconnect", "openclaw")
    assert claw.config.read_bytes() == TYPED
    assert not (claw.state / "memshare-plugin").exists()
    assert "was not connected" in box.run("disconnect", "openclaw").stdout


def test_disconnect_keeps_later_edits_and_ends_recall(claw):
    box, project = claw.box, claw.box.project()
    claw.write(message("user", "The ferry timetable lives in the blue binder."))
    (claw.workspace / "MEMORY.md").write_text("- The ferry is booked through the harbour office.\n")
    claw.connect()
    claw.stored()
    assert len(box.found(project, "ferry")) == 2
    claw.change_config(lambda config: config["plugins"]["entries"].update(other={"enabled": True}))
    box.run("disconnect", "openclaw")
    assert json.loads(claw.config.read_text()) == {"plugins": {"entries": {"other": {"enabled": True}}}}
    assert box.found(project, "ferry") == []
    box.run("forget", "--openclaw", "--yes")
    assert box.files_holding("ferry") == []


def test_an_included_section_is_edited_in_its_own_file(claw):
    claw.configure(plugins={"$include": "./plugins.json5"})
    included = claw.state / "plugins.json5"
    included.write_text("{allow: ['memory-core']}")
    claw.connect()
    assert json.loads(claw.config.read_text())["plugins"] == {"$include": "./plugins.json5"}
    assert "memshare" in json5.loads(included.read_text())["entries"]
    assert claw.box.failures() == {}
    claw.box.run("uninstall-hooks", "--purge", "--yes")
    assert included.read_text() == "{allow: ['memory-core']}"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"{plugins: {", "not valid JSON5"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"{plugins: []}", "unexpected at plugins"),
        (b"{$include: './openclaw.json'}", "includes itself"),
        (b" " * (3 << 20), "larger than 2 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_config_is_refused_and_left_alone(bare, content, cause):
    claw = OpenClaw(bare)
    claw.config.write_bytes(content)
    before = claw.snapshot(claw.state)
    assert cause in bare.run("connect", "openclaw", check=False).stderr
    assert claw.snapshot(claw.state) == before


def test_the_profile_is_found_or_asked_for(bare):
    assert "was not found" in bare.run("connect", "openclaw", check=False).stderr
    work, _ = OpenClaw(bare, ".openclaw-work"), OpenClaw(bare, ".openclaw-play")
    assert "several profiles: play, work" in bare.run("connect", "openclaw", check=False).stderr
    assert str(work.state) in work.connect(OPENCLAW_PROFILE="work")
    assert "disconnect" in bare.run("connect", "openclaw", "--profile", "play", check=False).stderr


def test_doctor_names_what_is_missing_and_connect_repairs_it(claw):
    box = claw.box
    claw.connect()
    claw.change_config(lambda config: config["plugins"]["entries"]["memshare"].pop("hooks"))
    assert "allowConversationAccess" in box.failures()["openclaw"]
    claw.connect()
    (claw.state / "memshare-plugin" / "command.json").write_text('["/nowhere/python"]')
    assert "gets no answer" in box.failures()["openclaw"]
    claw.connect()
    claw.change_config(lambda config: config.update(channels={"telegram": {"groupPolicy": "open"}}))
    assert "telegram allows groups" in box.failures()["openclaw"]
    assert "MCP tools are not registered" in claw.connect()
    assert "mcp" not in json.loads(claw.config.read_text())
    assert box.failures() == {}
