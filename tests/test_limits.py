"""Faults that users of other memory products have met, and that take several parts of memshare to avoid."""

import json
import re
import shutil
import socket
import subprocess
from contextlib import chdir

import pytest

from memshare.cli.claude_settings import EVENTS
from tests.support import answers, transcript
from tests.support.in_process import InProcess
from tests.support.sandbox import Sandbox

PORT = "The walrus gateway listens on port 7311."
QUESTION = "which port does the walrus gateway listen on?"


@pytest.fixture(scope="module")
def box():
    with Sandbox("Jane Doe 記憶", MEMSHARE_MODEL="none") as box:
        box.run("install-hooks", "--no-backfill")
        box.run("server", "start")
        yield box


def test_model_spend_follows_new_text_and_a_backlog_keeps_to_the_cap(tmp_path, api):
    api.usual = answers.answer()
    with InProcess(tmp_path) as mind:
        mind.configure(llm="openai", llm_url=f"{api.url}/v1", daily_calls=1000)
        path, sent = tmp_path / "growing.jsonl", []
        for number in range(30):
            turn = f"Look into failure {number:03} of the nightly export.", "It was the disk. " * 20
            transcript.append(path, *transcript.conversation(mind.folder("shop"), "growing", *turn))
            mind.call("ingest", paths=[str(path)], wait=True)
            sent.append(mind.distill()["characters"])
        assert 0 < max(sent[20:]) <= 1.1 * max(sent[10:20])
        assert mind.distill()["calls"] == 0

        paths = [tmp_path / f"old-{number}.jsonl" for number in range(500)]
        for path in paths:
            records = transcript.conversation(mind.folder("shop"), path.stem, *turn, when=transcript.days_ago(3))
            transcript.append(path, *records)
        mind.call("ingest", paths=list(map(str, paths)), wait=True)
        mind.configure(daily_calls=(cap := len(api.requests) + 5))
        assert [mind.distill()["capped"] for _ in range(2)] == [True, True]
        assert len(api.requests) == cap


def test_a_stale_socket_or_an_unknown_flag_blocks_no_hook(installed):
    with chdir(installed.data), socket.socket(socket.AF_UNIX) as stale:
        stale.bind("server.sock")
    for event in EVENTS:
        for command in (installed.command(event), installed.command(event).replace(".py ", ".py --unknown ")):
            bare_command = command.removesuffix("2>/dev/null || true")
            done = installed.shell(bare_command, installed.payload(event, installed.home, prompt=QUESTION), "/")
            assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    installed.run("server", "start")


def test_use_and_uninstall_leave_no_litter(bare):
    project = bare.project()
    bare.write_session(project, "Hello.")
    before = set(bare.home.rglob("*"))
    bare.run("install-hooks")
    bare.converse(project, "From now on, always run the linter before you commit.")
    for command in (["distill"], ["dream", "--force"], ["pause"], ["resume"], ["uninstall-hooks", "--purge", "--yes"]):
        bare.run(*command, cwd=project)
    left = [path for path in set(bare.home.rglob("*")) - before if path.is_file() and path.suffix != ".jsonl"]
    assert [path for path in left if "memshare" in path.name + path.read_text()] == []
    assert subprocess.check_output(["git", "status", "--porcelain", "--ignored"], cwd=project, env=bare.env) == b""


def test_a_long_memory_and_a_repeated_question_inject_little(box):
    project = box.project()
    assert "at most 10,000" in box.run("remember", PORT * 1300, cwd=project, check=False).stderr
    box.remember(project, PORT + " It has an outer wall and a moat." * 290)
    first, *later = (box.recall(project, prompt, "one") for prompt in [QUESTION] * 20 + ["ok", "write me a haiku"])
    assert PORT in first
    assert len(first) < 3000
    assert set(later) == {""}


def test_a_worktree_that_is_gone_before_distillation_still_counts(box):
    api, namesake = box.project("a/api"), box.project("b/api")
    box.git(api, "worktree", "add", worktree := box.home / "feature")
    box.converse(worktree, rule := "Always run the linter before you commit.")
    shutil.rmtree(worktree)
    box.run("distill")
    (api / "src").mkdir()
    assert (box.listed(api / "src"), box.listed(namesake)) == ([rule], [])


def test_short_chinese_words_are_found_without_a_model(box):
    box.remember(project := box.project(), said := "今天討論了部署方案和API配置")
    assert [box.found(project, query) for query in ("部署", "API配置", "讨论")] == [[said]] * 3
    assert said in box.recall(project, "部署方案是啥")


def test_punctuation_is_part_of_a_query(box):
    project = box.project("bob's app")
    facts = {"C++": "We pin C++ at 20.", "rm -rf": "Never rm -rf the cache.", "a:b": "Routes map a:b pairs."}
    for fact in facts.values():
        box.remember(project, fact)
    for query, fact in facts.items():
        assert box.found(project, query)[0] == box.found(project, f'"{query} OR (')[0] == fact


@pytest.mark.parametrize("encoding", ["cp950", "cp1252"])
def test_another_code_page_garbles_nothing(box, encoding):
    project, said = box.project(), "備份伺服器在台北機房 🐘 café"
    session = box.write_session(project, said + " \udcaf")
    for event in EVENTS:
        box.hook(event, project, session, {"PYTHONIOENCODING": encoding}, prompt=said + "\udcaf")
    box.settle()
    assert said in box.recall(project, "備份伺服器在哪個機房？\udcaf", PYTHONIOENCODING=encoding)
    output = box.run("search", "備份", "--json", cwd=project, PYTHONIOENCODING=encoding).stdout
    assert json.loads(output)[0]["text"].startswith(said)


def test_an_export_follows_a_project_to_another_path_and_can_be_forgotten_there(box, bare):
    here = box.project("work/shop", "git@github.com:acme/shop.git")
    box.remember(here, PORT)
    box.converse(here, "Who looks after the walrus gateway?")
    for _ in range(2):
        box.run("export", path := bare.root / "all.jsonl")
        bare.run("import", path)
    there = bare.project("src/store", "https://github.com/acme/shop")
    assert len(bare.found(there, "walrus")) == 2
    bare.run("forget", "--project", "--yes", cwd=there)
    assert bare.files_holding("looks after the walrus") == bare.listed(there) == []


def test_input_past_a_limit_is_refused_in_a_line(bare):
    deep = "[" * 100_000
    files = {
        bare.settings: (deep, "install-hooks"),
        bare.data / "config.toml": (f"exclude = {deep}", "config"),
        bare.home / "memories.json": (deep, "import", "memories.json"),
    }
    for path, (content, *command) in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(content)
        assert re.fullmatch(rf"Error: .*{path.name}.*\n", bare.run(*command, check=False).stderr)
        path.unlink()
    with (bare.home / "huge.jsonl").open("wb") as file:
        file.truncate(1 << 30)
    assert "larger than 512 MB" in bare.run("import", "huge.jsonl", check=False).stderr


def test_a_prompt_past_the_limit_gets_no_recall(box):
    box.remember(project := box.project(), PORT)
    blocks = [box.recall(project, QUESTION + "\n" + "x " * size) for size in (1000, 2_000_000, 20_000_000)]
    assert list(map(bool, blocks)) == [True, False, False]
