"""Session files linked for jsonl_distill.py."""

import json


def test_a_new_session_grows_in_a_file_that_was_linked_before_it(claw):
    box, shop, folder = claw.box, claw.box.project(), claw.state / "agents" / "claude-code" / "sessions"
    claw.use_jsonl()
    claw.connect("--link-sessions")
    known = {link: link.stat().st_ino for link in folder.iterdir() if not link.read_bytes()}
    box.converse(shop, "Deploy with password=hunter2hunter2 tonight.", "Deployed.")
    box.run("ingest")
    [link] = [link for link in folder.iterdir() if link.read_bytes()]
    assert known[link] == link.stat().st_ino
    messages = [json.loads(line)["message"] for line in link.read_text().splitlines()[1:]]
    assert [(each["role"], each["content"][0]["text"]) for each in messages] == [
        ("user", "Deploy with password=[REDACTED] tonight."),
        ("assistant", "Deployed."),
    ]
    assert "Deployed." not in claw.stored()

    box.run("exclude", cwd=shop)
    box.run("ingest")
    assert not link.is_symlink()
    box.run("disconnect", "openclaw")
    assert not folder.parent.exists()


def test_links_are_refused_beside_sqlite_and_removed_after_an_upgrade(claw):
    claw.connect("--link-sessions")
    claw.use_sqlite()
    assert "keeps its sessions in SQLite" in claw.box.failures()["openclaw"]
    assert not (claw.state / "agents" / "claude-code").exists()
    assert "keeps its sessions in SQLite" in claw.box.run("connect", "openclaw", "--link-sessions", check=False).stderr
    claw.connect("--no-link-sessions")
    assert claw.box.failures() == {}
