"""What the ledgers of releases 0.1.0 and 0.2.0 name stays forgotten, and nothing else goes."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from memshare.privacy import ledger
from memshare.privacy.forgotten import blank, hash_of
from tests.support import transcript
from tests.support.machine import REMOTE, Machine

RELEASED = Path(__file__).with_name("released")
SESSION = "c9a15181-184a-44a4-9434-18342da1c67c"


def command(folder, number, line):
    [call] = transcript.conversation(str(folder), SESSION, "", "", when=transcript.days_ago(400))[1:]
    call["message"]["content"] = [{"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": line}}]
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": f"t{number}", "content": "Done."}]}
    return [call | {"parentUuid": None}, call | {"type": "user", "uuid": f"r{number}", "message": result}]


@pytest.fixture
def folder(tmp_path):
    """A data folder of release 0.1.0, with an empty ledger."""
    shutil.copytree(RELEASED / "1" / "home", tmp_path / ".memshare")
    (tmp_path / ".memshare" / "forgotten.jsonl").write_text("")
    return tmp_path / ".memshare"


def forgot(folder, name):
    with (folder / "forgotten.jsonl").open("a") as file:
        file.write(json.dumps({"time": time.time(), "event": "forget", "hash": hash_of(name)}) + "\n")


def read_again(folder, *lines):
    path = folder.parent / f"{SESSION}.jsonl"
    prompt = transcript.conversation(str(folder.parent), SESSION, "Go on.", when=transcript.days_ago(401))
    transcript.append(
        path, *prompt, *(each for n, line in enumerate(lines) for each in command(folder.parent, n, line))
    )
    with closing(sqlite3.connect(folder / "memory.db")) as database, database:
        database.execute("UPDATE transcripts SET path = ? WHERE session = ?", (str(path), SESSION))
    return path


def test_a_memory_of_the_first_release_does_not_return_in_the_command_that_added_it(folder):
    path = read_again(folder, "cd x && memshare remember 'My salary is 185000.' --scope user", "make check")
    forgot(folder, "my salary is 185000")
    with Machine(folder.parent, None) as machine:
        machine.call("ingest", paths=[str(path)], wait=True)
        assert (machine.holds("185000"), "make check" in machine.said(SESSION)) == (False, True)


def test_where_the_first_release_erased_a_part_the_rest_stays_and_no_old_command_is_added(folder):
    file = folder / "agents" / "claude-code" / "sessions" / f"{SESSION}.jsonl"
    [id] = [json.loads(line)["id"] for line in file.read_text().splitlines() if "provider retries" in line]
    file.write_text(file.read_text().replace("provider", " " * len("provider")))
    forgot(folder, id)
    path = read_again(folder, "make deploy CLIENT=provider")
    for is_database_lost in (False, True):
        for each in folder.glob("memory.db*") if is_database_lost else ():
            each.unlink()
        with Machine(folder.parent, None) as machine:
            machine.call("ingest", paths=[str(path)], wait=True)
            assert ("The retries" in machine.said(SESSION), "provider" in machine.said(SESSION)) == (True, False)


@pytest.mark.parametrize("is_migrated", [True, False])
def test_a_wording_of_the_second_release_is_found_within_a_sentence(tmp_path, is_migrated):
    shutil.copytree(RELEASED / "3" / "home", tmp_path / ".memshare")
    if is_migrated:
        with Machine(tmp_path, None):
            pass
    forgotten = ledger.read(tmp_path / ".memshare" / "forgotten.jsonl").forgotten
    text = "I said the vault is behind the **painting** once."
    assert blank(text, forgotten.spans("new", text, [REMOTE], 1e9)).split() == ["I", "said", "once."]
    assert forgotten.refuses("The vault is behind the painting.", [REMOTE], 1e9)
