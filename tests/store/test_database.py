import pytest

from memshare.errors import MemshareError
from memshare.store.database import Database


def test_a_newer_format_is_refused(home):
    Database(home).run("PRAGMA user_version = 999")
    with pytest.raises(MemshareError, match="newer memshare"):
        Database(home)


def test_a_damaged_file_is_named_and_left_alone(home):
    home.database.write_bytes(b"not a database" * 100)
    with pytest.raises(MemshareError, match=r"memory\.db cannot be read"):
        Database(home)
    assert home.database.read_bytes() == b"not a database" * 100
