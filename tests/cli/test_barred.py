"""A command that may not write to the data folder or reach the server, as in an agent's sandbox, names the cause."""

import errno
import sqlite3

import pytest


@pytest.mark.parametrize(("number", "name"), [(errno.EPERM, None), (errno.EROFS, "server.lock")])
def test_the_socket_or_a_file_of_ours(home, number, name):
    assert "use memshare's MCP tools" in home.explained(OSError(number, "Not allowed", name and home.root / name))


def test_the_database(home):
    home.database.touch()
    with pytest.raises(sqlite3.OperationalError) as raised:
        sqlite3.connect(f"file:{home.database}?mode=ro", uri=True).execute("CREATE TABLE t (x)")
    assert "sandbox" in home.explained(raised.value)


def test_a_file_of_the_users_is_no_sign_of_a_sandbox(home):
    assert "sandbox" not in home.explained(OSError(errno.EACCES, "Not allowed", "/notes.md"))
