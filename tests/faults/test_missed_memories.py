"""It fails to remember."""

import json
import shutil
import uuid

import pytest

from tests.support.answers import memory
from tests.support.sandbox import eventually

FACT = "The walrus gateway listens on port 7311."
QUESTION = "which port does the walrus gateway listen on?"


@pytest.mark.long
def test_15_an_outage_is_told_once_and_made_up_for(installed, listener):
    box, project = installed, installed.project()
    box.run("install-hooks")
    box.run("server", "stop")
    box.env["PATH"] = "/usr/bin:/bin"
    box.converse(project, FACT)
    listener.say("Not logged in · Please run /login", status=1)
    told = []
    for _ in range(3):
        assert box.run("distill", check=False).returncode == 1
        told.append("not logged in" in box.briefing(project))
    assert told == [True, False, False]
    assert "not logged in" in box.failures()["distill"]
    listener.find(memory(FACT))
    box.run("distill")
    assert (box.listed(project), box.failures()) == ([FACT], {})


def test_16_a_killed_session_and_another_process_are_seen_without_a_restart(plain):
    project, session, other = plain.project(), str(uuid.uuid4()), "The pelican relay signs each release."
    plain.recall(project, FACT, session)
    pid = plain.server_pid()
    plain.write_session(project, FACT, session=session)
    with plain.transcript(project, session).open("ab") as file:
        file.write(b'{"type": "assistant", "mess')
    plain.run("remember", other, cwd=project)
    assert other in plain.recall(project, "what does the pelican relay sign?")
    assert FACT in plain.recall(project, QUESTION)
    assert plain.server_pid() == pid


def test_17_each_view_of_a_project_shares_its_memory_and_a_namesake_does_not(plain):
    api, namesake = plain.project("a/api"), plain.project("b/api")
    plain.git(api, "worktree", "add", worktree := plain.home / "feature")
    plain.git(api, "clone", api, clone := plain.home / "second")
    plain.converse(worktree, rule := "Always run the linter before you commit.")
    shutil.rmtree(worktree)
    plain.run_job("distill")
    (api / "src").mkdir()
    assert [plain.listed(folder) for folder in (api, api / "src", clone, namesake)] == [[rule]] * 3 + [[]]


def test_18_short_chinese_words_are_found_without_a_model(plain):
    plain.remember(project := plain.project(), said := "今天討論了部署方案和API配置")
    assert [plain.found(project, query) for query in ("部署", "API配置", "讨论", "案")] == [[said]] * 4
    assert said in plain.recall(project, "部署方案是啥")


def test_19_punctuation_is_part_of_a_query(plain):
    project = plain.project("bob's app")
    facts = {"C++": "We pin C++ at 20.", "rm -rf": "Never rm -rf the cache.", "a:b": "Routes map a:b pairs."}
    for fact in (*facts.values(), FACT):
        plain.remember(project, fact)
    for query, fact in facts.items():
        assert plain.found(project, query)[0] == plain.found(project, f'"{query} OR (')[0] == fact
    assert FACT in plain.recall(project, QUESTION + "\n12:00:00 INFO heartbeat, queue empty" * 5500)


@pytest.mark.long
def test_20_a_change_of_model_is_noticed_and_recall_goes_on(box, tmp_path):
    project, small = box.project(), "sentence-transformers/all-MiniLM-L6-v2"
    box.converse(project, *(f"Shelf {number} is stocked." for number in range(600)), FACT)
    (bag := tmp_path / "bag" / "0_BoW").mkdir(parents=True)
    module = {"idx": 0, "name": "0", "path": bag.name, "type": "sentence_transformers.models.BoW"}
    (bag.parent / "modules.json").write_text(json.dumps([module]))
    (bag / "config.json").write_text(json.dumps({"vocab": "walrus gateway shelf tests".split()}))
    for model in (small, bag.parent):  # The first has the default's size, and the second another.
        box.run("config", "set", "model", model)
        assert eventually(lambda: FACT in box.recall(project, QUESTION), 10)
        box.run("ingest")
        best = box.report("search", "--explain", FACT, cwd=project)[0]
        assert (best["text"], best["signals"]["meaning"] > 1) == (FACT, True)
