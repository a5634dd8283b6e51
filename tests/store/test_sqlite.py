import random
import re
import threading

import pytest

from memshare.store.sqlite import LIST, SqliteFile, as_list

WORDS = 6000


def word(number):
    return f"word{number:05}" + "x" * (number % 23)


def words_in(folder):
    """The database must be closed first, or it would lose its locks."""
    content = b"".join(path.read_bytes() for path in folder.iterdir())
    return set(map(int, re.findall(rb"word(\d{5})", content)))


def delete(file, numbers):
    file.run(f"DELETE FROM words WHERE word IN {LIST}", as_list(map(word, numbers)))


@pytest.fixture
def file(tmp_path):
    """Rows that arrive out of order make SQLite move others between pages."""
    file = SqliteFile(tmp_path / "words.db")
    file.run("CREATE TABLE words (word TEXT PRIMARY KEY, uses) WITHOUT ROWID")
    file.set_version(7)
    with file.transaction():
        file.insert("words", [{"word": word(n), "uses": 0} for n in random.Random(1).sample(range(WORDS), WORDS)])
    return file


def test_no_copy_of_a_deleted_row_stays_or_comes_back_from_a_cache(file, tmp_path):
    delete(file, range(0, WORDS, 3))
    assert file.scrub()
    file.run("UPDATE words SET uses = 1")  # Writes every page again.
    assert (file.value("PRAGMA integrity_check"), file.version()) == ("ok", 7)
    file.close()
    assert words_in(tmp_path) == {number for number in range(WORDS) if number % 3}


def test_rows_that_are_written_meanwhile_are_kept(file):
    stop, added = threading.Event(), []

    def add():
        while not stop.wait(0.002):
            file.run("INSERT INTO words VALUES (?, 0)", f"{word(len(added) * 97 % WORDS)}-{len(added)}")
            added.append(1)

    (adder := threading.Thread(target=add)).start()
    try:
        for start in range(8):
            delete(file, range(start, WORDS, 16))
            file.scrub()
    finally:
        stop.set()
        adder.join()
    assert file.value("PRAGMA integrity_check") == "ok"
    assert file.value("SELECT count(*) FROM words") == WORDS // 2 + len(added)
