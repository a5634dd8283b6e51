"""What one agent learned reaches the other, and says where it came from."""

import json

from memshare.hosts.claude_code.transcript_lines import folder_pattern
from memshare.hosts.codex import hook
from memshare.hosts.registry import HOSTS
from tests.support.codex import Rollout
from tests.support.machine import Machine, settle
from tests.support.work import Session, check_out, hint

FINDING = "The checkout times out because the payment gateway's connection pool holds only four sockets."
QUESTION = "Why did the checkout time out at the payment gateway, with its connection pool?"


def test_work_left_in_codex_is_picked_up_in_claude_code(machine, is_old):
    check_out(machine, "pool")
    with Rollout(machine, is_old=is_old, days_ago=9) as earlier:
        earlier.turn("Set up the project for us", "It is set up.")
        earlier.turn("From now on, always run the linter.", "Noted.")
    with Rollout(machine, is_old=is_old, git={"branch": "pool"}) as thread:
        thread.turn("Find out why the checkout times out")
        thread.run("make seed", "error: no such table: orders", 1)
        thread.run("make migrate")
        thread.run("make seed")
        thread.edit("pool.py")
        thread.reply(FINDING)
    machine.distill()
    briefing = machine.briefing("shop")
    assert " in Codex:\n" in briefing
    assert "· from Codex] From now on, always run the linter" in briefing
    assert f"assistant said · from Codex] {FINDING}" in machine.recall("shop", QUESTION)
    assert "in Codex, and it worked after `make migrate`" in hint(machine, "make seed", "error: no such table: orders")
    *_, entry = machine.call("timeline", folder=machine.shop, since=None, until=None, branch=None, all_projects=False)
    assert (entry["agent"], entry["branch"], entry["files"]) == ("codex", "pool", ["pool.py"])
    assert machine.recall("elsewhere", QUESTION) == ""

    own = Rollout(machine).hook("start", source="startup") + Rollout(machine).hook("prompt", prompt=QUESTION)
    assert f"assistant said] {FINDING}" in own
    assert "Codex" not in own


def test_codex_is_told_what_claude_code_found_but_not_twice_in_a_fork(machine):
    with Session(machine, days_ago=2) as session:
        session.turn("Fix the checkout, which times out")
        session.edit("pool.py")
        session.reply(FINDING)
    thread = Rollout(machine)
    assert f"assistant said · from Claude Code] {FINDING}" in thread.hook("prompt", prompt=QUESTION)
    assert " in Claude Code. goal: Fix" in Rollout(machine).hook("prompt", prompt="What did we do yesterday?")
    fork = Rollout(machine, forked_from_id=thread.id, history_base={"thread_id": thread.id})
    fork.hook("start", source="fork")
    assert fork.hook("prompt", prompt=QUESTION) == ""


def test_chinese_stays_within_the_byte_limit(machine):
    machine.configure(max_chars=9000)
    for number in range(12):
        own = "".join(chr(0x4E00 + 800 * number + place) for place in range(780))
        machine.remember(f"部署网关超时的原因是连接池太小{own[: 780 if number % 2 else 400]}")
    in_claude_code, in_codex = machine.briefing("shop"), Rollout(machine).hook("start", source="startup")
    assert len(in_claude_code.encode()) > HOSTS["codex"].most_bytes >= len(in_codex.encode()) > 7000
    assert in_codex.endswith("</memory_briefing>")
    question = "上次部署网关超时的原因是什么？是连接池太小吗？"
    in_claude_code, in_codex = machine.recall("shop", question), Rollout(machine).hook("prompt", prompt=question)
    assert len(in_claude_code.encode()) > HOSTS["codex"].most_bytes >= len(in_codex.encode()) > 7000


def test_a_failed_command_is_known_from_the_rollout(machine):
    thread = Rollout(machine)
    calls = {
        thread.run("make", "x" * 100_000, 2): "failure",
        thread.run("cat log", '"exit_code":1'): "tool",
        thread.run("make", "killed", -9): "failure",
        "not in the rollout": "tool",
    }
    event = {"session_id": thread.id, "transcript_path": str(thread.path), "tool_response": '"tool_use_id":"x"'}
    for call, kind in calls.items():
        assert hook.accept("command", json.dumps({**event, "tool_use_id": call}).encode(), {}).kind == kind


def test_claude_codes_own_notes_are_recalled_only_in_codex(machine):
    note = machine.root / ".claude" / "projects" / folder_pattern(machine.shop) / "memory" / "checkout.md"
    note.parent.mkdir(parents=True)
    note.write_text(FINDING)
    machine.converse("shop", "Hello")
    assert f"fact · from Claude Code] {FINDING}" in Rollout(machine).hook("prompt", prompt=QUESTION)
    assert machine.recall("shop", QUESTION) == ""


def test_another_machine_knows_which_agent_it_was(machine, tmp_path):
    with Machine(tmp_path / "other", machine.hub) as other:
        for each in (machine, other):
            each.configure(sync_conversations=True)
        with Rollout(machine) as thread:
            thread.turn("Find out why the checkout times out", FINDING)
        settle(machine, other)
        other.call("ingest", paths=[], wait=True)
        assert f"from Codex] {FINDING}" in other.recall("shop", QUESTION)
