"""A session's restriction travels with its memories, and can only get tighter."""

import json
import shutil
import sqlite3
import uuid
from contextlib import closing
from itertools import product
from pathlib import Path

import pytest

from memshare.hook import variables
from memshare.privacy import accounts
from memshare.privacy.destinations import Destination, allows, tighter
from memshare.store import consents
from tests.support.machine import Machine, settle

RULE = "From now on, always call the takeover Falcon."
NAMES = ["account:a", "account:b", "endpoint:a", "endpoint:b"]


def log_in(name):
    (Path.home() / ".claude.json").write_text(json.dumps({"oauthAccount": {"accountUuid": name}}))


def hold(machine, text, **own):
    """Hold a session whose hooks report these variables."""
    variables.record(str(machine.home.root), session := str(uuid.uuid4()), {"CLAUDE_PID": "", **own})
    machine.converse("shop", text, session=session)
    machine.distill()
    return session


def test_two_restrictions_allow_only_what_both_do():
    for one, other, name in product(["none", "no-account", *NAMES], ["none", "no-account", *NAMES], NAMES):
        assert allows(tighter(one, other), name) == (allows(one, name) and allows(other, name))


@pytest.mark.parametrize("way", ["hub", "export"])
@pytest.mark.parametrize(
    ("own", "readers"),
    [({}, {"work", "endpoint"}), ({"CLAUDE_CODE_USE_BEDROCK": "1"}, {"endpoint"}), ({"MEMSHARE_LLM": "none"}, set())],
)
def test_another_machine_shows_a_memory_only_where_its_session_allowed(laptop, desktop, way, own, readers):
    log_in("work")
    session = hold(laptop, RULE, **own)
    settle(laptop, desktop) if way == "hub" else desktop.take(laptop.export())
    [memory], policy, found = desktop.memories.select(), desktop.state.policy({}), set()
    for name in ("work", "personal", "endpoint"):
        log_in(name)
        desktop.configure(llm="openai" if name == "endpoint" else "claude", llm_url="http://127.0.0.1:1")
        usual = policy.usual_destination()
        assert policy.may_show(usual, memory=memory) == policy.may_show(usual, session=session)
        found |= {name} if policy.may_show(usual, memory=memory) else set()
    assert found == readers


def test_a_sessions_own_endpoint_is_shown_no_other_sessions_text_during_its_turn(laptop):
    laptop.configure(llm="claude")
    own = {"MEMSHARE_LLM": "openai", "MEMSHARE_LLM_URL": "http://127.0.0.1:1"}
    other = laptop.converse("shop", RULE)
    variables.record(str(laptop.home.root), "asking", own)
    policy = laptop.state.policy(own).for_session("asking")
    destination = policy.destination("asking")
    assert [policy.may_show(destination, session=each) for each in ("asking", other)] == [True, False]


def test_a_session_has_its_destination_at_its_first_prompt(laptop):
    laptop.configure(llm="claude")
    variables.record(str(laptop.home.root), "new", {"CLAUDE_PID": ""})
    laptop.recall("shop", "Hello.", "new")
    assert isinstance(laptop.state.policy({}).destination("new"), Destination)


def test_a_process_that_is_not_the_client_proves_nothing(laptop):
    laptop.configure(llm="claude")
    variables.record(str(laptop.home.root), "new", {"CLAUDE_PID": "no number"})
    laptop.recall("shop", "Hello.", "new")
    assert "not proven" in laptop.state.policy({}).destination("new").reason


@pytest.mark.parametrize("was_read", [False, True])
def test_an_account_that_release_0_2_inferred_stands_only_if_it_has_read_the_session(tmp_path, was_read):
    shutil.copytree(Path(__file__).parents[1] / "store/released/3/home", tmp_path / ".memshare")
    log_in("work")
    inferred = {"folder": "", "provider": {}, "login": accounts.stored_login("")}
    with closing(sqlite3.connect(tmp_path / ".memshare/memory.db")) as old, old:
        old.executescript("DELETE FROM session_accounts; DELETE FROM model_calls")
        [session] = old.execute("SELECT min(id) FROM sessions").fetchone()
        old.execute("INSERT INTO session_accounts VALUES (?, ?)", (session, json.dumps(inferred)))
        old.execute("INSERT INTO model_calls VALUES (0, 'claude', 1, 1)")
        old.execute("UPDATE distill_queue SET reader = ?", [2 if was_read else 1])
    shutil.rmtree(tmp_path / ".memshare/variables")
    with Machine(tmp_path, None) as machine:
        machine.configure(llm="claude")
        policy, database = machine.state.policy({}), machine.state.database
        assert isinstance(policy.destination(session), Destination) == was_read
        log_in("personal")
        consents.agree(database, [session], accounts.reached("", {}).encode())
        assert not isinstance(policy.destination(session), Destination)
