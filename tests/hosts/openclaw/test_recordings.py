"""What the real OpenClaw wrote: memshare reads it, and the inputs that the other tests build are like it."""

import json
import shutil
import sqlite3
from contextlib import closing

import lancedb
import pytest

from tests.support import openclaw_stores
from tests.support.openclaw import OpenClaw

DECIDED = "We decided to use pnpm for the zebrafish database project."
NOISE = ("heartbeat", "group hello", "build log", "/new", "Dreaming status", "New session", "NO_REPLY", "temporary")
FINDING = "The checkout times out because the tax service is called once for each line item."
QUESTION = "why does the checkout time out with the tax service?"
DATABASE = "sessions-2026.9.6/openclaw-agent.sqlite"


def contexts(samples):
    """What the gateway told a plugin of each turn. The first is the owner's."""
    lines = (samples / "probe-plugin" / "recorded-hook-events.jsonl").read_text().splitlines()
    return [json.loads(line)["ctx"] for line in lines]


def columns(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        select = "SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c"
        return set(database.execute(select))


@pytest.mark.parametrize("store", ["sqlite", "jsonl"])
def test_a_recorded_store_gives_the_owners_words_and_is_not_written_to(samples, claw, store):
    if store == "sqlite":
        shutil.copyfile(samples / DATABASE, claw.database)
    else:
        for path in (samples / "sessions-2026.7.1").iterdir():
            shutil.copyfile(path, claw.sessions / path.name)
    before = claw.snapshot(claw.state / "agents")
    claw.connect()
    stored = claw.stored()
    assert [text for text in stored if any(noise in text for noise in NOISE)] == []
    assert any(text.startswith("Long note: always run the migration script") for text in stored)
    assert "記住：部署前要先跑測試" in stored
    block = claw.box.recall(claw.box.project(), "do we use pnpm for the zebrafish database?")
    assert DECIDED in block.partition("OpenClaw]")[2]
    assert claw.snapshot(claw.state / "agents") == before

    claw.connect()
    assert claw.stored() == stored
    claw.box.run("config", "set", "openclaw_sessions", "*:telegram:group:42")
    assert "group hello about the router" in claw.stored()


def test_recorded_dreams_are_not_notes(samples, claw):
    (claw.workspace / "memory" / "dreaming" / "light").mkdir(parents=True)
    shutil.copyfile(samples / "dreaming" / "light.md", claw.workspace / "memory/dreaming/light/2026-12-25.md")
    shutil.copyfile(samples / "dreaming" / "DREAMS.md", claw.workspace / "DREAMS.md")
    (claw.workspace / "USER.md").write_text("- Prefers the window seat on night trains.\n")
    assert "1 note and" in claw.connect()


def test_of_the_recorded_turns_only_the_owners_gets_a_block_and_the_tools(samples, claw, node):
    claw.configure(commands={"ownerAllowFrom": ["telegram:7"]})
    claw.box.converse(claw.box.project(), "Look into it.", FINDING)
    claw.connect()

    def turn(context):
        context = {**context, "workspaceDir": str(claw.workspace)}
        tool_call = ("before_tool_call", {"toolName": "memshare__search"}, context)
        return claw.fire(("before_prompt_build", {"prompt": QUESTION}, context), tool_call)

    machines = [each for each in contexts(samples) if each.get("trigger") in ("heartbeat", "cron")]
    assert machines
    for block, verdict in map(turn, machines):
        assert (block, verdict["block"]) == ({}, True)
    block, verdict = turn(contexts(samples)[0])
    assert FINDING in block["prependContext"]
    assert verdict == {}


def test_the_built_context_differs_from_the_recorded_one_only_in_ids_and_paths(samples, bare):
    built, recorded = OpenClaw(bare).context(), contexts(samples)[0]
    assert {name for name in built if built[name] != recorded[name]} == {"runId", "sessionId", "workspaceDir"}


def test_the_built_database_has_only_columns_that_the_recorded_one_has(samples, tmp_path):
    openclaw_stores.write_sqlite(tmp_path / "built.sqlite")
    assert set() < columns(tmp_path / "built.sqlite") <= columns(samples / DATABASE)


def test_the_built_table_has_the_recorded_ones_columns_and_file_format(samples, tmp_path):
    def layout(folder):
        endings = {path.read_bytes()[-8:] for path in folder.glob("*/data/*")}  # They hold the format's number.
        return lancedb.connect(folder).open_table("memories").schema, endings

    openclaw_stores.write_table(tmp_path / "built")
    assert layout(tmp_path / "built") == layout(samples / "lancedb-pro" / "db")
