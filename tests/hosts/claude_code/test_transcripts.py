import json
import tarfile
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memshare.capture import session_files
from memshare.home import Home
from memshare.hosts import lines
from memshare.hosts.registry import DEFAULT
from memshare.index.index import Index
from memshare.privacy import ledger
from memshare.privacy.policy import Policy
from memshare.storage import Storage
from memshare.store.database import Database
from memshare.store.memories import Memories
from tests.support.transcript import append, conversation, encode, record


def capture(home, *paths):
    storage = Storage(home, Memories(Database(home)), Index(home.index))
    reader = DEFAULT.reader(storage, lambda variables: Policy(home, storage.database, variables))
    for path in paths:
        while reader.has_unread(path):
            reader.read_batch(path)
    return [line.entry.text for path in home.session_files() for line in session_files.read(path)]


def skipped(home):
    return Database(home).value("SELECT total(skipped_lines) FROM transcripts")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "transcript.jsonl"


@given(st.lists(st.integers(0, 1200), max_size=6))
def test_any_split_into_appends_gives_the_same_result(cuts):
    content = (
        encode(*conversation("/shop", "s", "用 pnpm\u2028吧", "Yes.")) + b"junk\n" + encode(record("user", "More"))
    )
    with tempfile.TemporaryDirectory() as folder:
        home, path = Home(Path(folder, "home")), Path(folder, "s.jsonl")
        for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
            with path.open("ab") as file:
                file.write(content[start:end])
            texts = capture(home, path)
        assert (texts, skipped(home)) == (["用 pnpm\u2028吧", "Yes.", "More"], 1)


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        bytes.rstrip,
        lambda data: b"\n" + data + b"\n",
    ],
)
def test_a_transcript_that_an_editor_saved_reads_the_same(home, path, resave):
    path.write_bytes(resave(encode(*conversation("/shop", "s", "One", "Two"))))
    assert (capture(home, path), skipped(home)) == (["One", "Two"], 0)


def test_only_new_bytes_are_read(home, path):
    append(path, record("user", "First"))
    capture(home, path)
    with path.open("r+b") as file:
        file.write(b"damage")
    append(path, record("user", "Second"))
    assert (capture(home, path), skipped(home)) == (["First", "Second"], 0)


def test_a_last_line_that_was_taken_back_hides_nothing_that_follows(home, path):
    append(path, kept := record("user", "First"), record("assistant", "Half a reply"))
    capture(home, path)
    path.write_bytes(
        encode(kept, record("user", "Second, and longer than the line before it"), record("user", "Third"))
    )
    assert capture(home, path) == ["First", "Half a reply", "Second, and longer than the line before it", "Third"]
    assert skipped(home) == 0


def test_a_fork_and_a_rewritten_transcript_add_only_what_is_new(home, tmp_path):
    inherited = conversation("/shop", "a", "One", "Two")
    append(tmp_path / "a.jsonl", *inherited)
    append(
        tmp_path / "b.jsonl", *({**line, "sessionId": "b"} for line in inherited), record("user", "Three", session="b")
    )
    assert capture(home, tmp_path / "a.jsonl", tmp_path / "b.jsonl") == ["One", "Two", "Three"]
    (tmp_path / "a.jsonl").write_bytes(encode(inherited[1]))
    assert capture(home, tmp_path / "a.jsonl") == ["One", "Two", "Three"]


def test_a_crash_between_the_session_file_and_the_cursor_doubles_nothing(home, path, monkeypatch):
    append(path, record("user", "First"))
    capture(home, path)
    append(path, record("user", "Second"), record("user", "Third"))
    write = session_files.append

    def write_most_and_die(file, *arguments):
        size = write(file, *arguments)
        with file.open("r+b") as torn:
            torn.truncate(size - 20)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(session_files, "append", write_most_and_die)
        with pytest.raises(KeyboardInterrupt):
            capture(home, path)
    assert capture(home, path) == ["First", "Second", "Third"]
    assert all(json.loads(line) for line in home.session_files()[0].read_text().splitlines())


def test_a_line_over_the_limit_is_skipped(home, path, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 1000)
    append(path, record("user", "x" * 5000), record("user", "Short"))
    assert (capture(home, path), skipped(home)) == (["Short"], 1)


def test_a_paused_prompt_takes_its_late_answer_with_it(home, path):
    append(path, record("user", "Before"))
    time.sleep(0.002)
    ledger.pause(home.forgotten)
    time.sleep(0.002)
    append(path, record("user", "During"))
    ledger.resume(home.forgotten)
    time.sleep(0.002)
    append(path, record("assistant", "The answer to it"), record("user", "After"))
    assert capture(home, path) == ["Before", "After"]


def test_a_visit_to_an_excluded_folder_is_left_out(home, path):
    append(path, record("user", "Here", cwd="/shop"), record("assistant", "There", cwd="/clients/acme"))
    home.config.write_text('exclude = ["/clients"]')
    assert capture(home, path) == ["Here"]


def test_session_files_have_openclaws_format(home, path):
    append(path, *conversation("/shop", "../s", "a\u2028b\x85c", "Yes."))
    capture(home, path)
    [file] = home.session_files()
    header, user, assistant = map(json.loads, file.read_text().splitlines())
    assert (header["type"], header["version"], header["cwd"]) == ("session", 3, "/shop")
    assert (user["type"], user["message"]["role"], assistant["message"]["role"]) == ("message", "user", "assistant")
    assert user["message"]["content"] == [{"type": "text", "text": "a\u2028b\x85c"}]
    assert file.stat().st_mode & 0o077 == 0


def test_the_recordings_give_what_was_said_and_nothing_else(home, shared):
    samples = shared / "claude-code" / "samples"
    texts = capture(home, *sorted(samples.glob("projects/**/*.jsonl")), samples / "older-2.1.100.jsonl")
    for said in ("We always use pnpm here, never npm.", "Also, never force-push.", "What next?", "DB_URL is missing."):
        assert texts.count(said) == 1
    assert texts.count("/home/dev/shop/app.py") == 1
    for noise in (
        "memory_recall",
        "API Error",
        "being continued",
        "task-notification",
        "echo hi",
        "conf.yaml",
    ):
        assert noise not in "\n".join(texts)
    assert {text for text in texts if "KeyError" in text} == {"echo 'KeyError: DB_URL' >&2; exit 1"}
    assert skipped(home) == 0


def test_all_real_sessions_go_through(home, shared, tmp_path):
    for archive in (shared / "data" / "recall").glob("*.tar.xz"):
        with tarfile.open(archive) as files:
            for member in filter(tarfile.TarInfo.isfile, files):
                (tmp_path / member.name.rpartition("/")[2]).write_bytes(files.extractfile(member).read())
    paths = sorted(tmp_path.glob("*.jsonl"))
    texts = capture(home, *paths)
    assert len(paths) == 205
    assert skipped(home) <= 6  # The corpora's README counts six lines that do not parse.
    assert not any(text.startswith(("<task-notification", "<local-command", "This session is being")) for text in texts)
    everything = " ".join(" ".join(texts).lower().split())
    for line in (shared / "data" / "recall" / "cases-git-sync.jsonl").read_text().splitlines():
        needles = json.loads(line)["needles"]
        assert not needles or any(needle.lower() in everything for needle in needles)
