"""A folder hub on the drives that people have."""

import errno
import os
import shutil
import subprocess
import sys

import pytest

from memshare import files
from memshare.errors import MemshareError
from memshare.sync import hub as hub_module
from memshare.sync.address import Address
from memshare.sync.hub import Hub, Row
from tests.conftest import require
from tests.support.machine import settle, text_in

PORT = "The walrus gateway listens on port 7311."
DEPLOYS = "Staging deploys from the release branch."


def litter(hub, content):
    """Add what Finder and sync drives add, in each folder and beside each file."""
    for path in [hub, *hub.rglob("*")]:
        if path.is_dir():
            for name in ("Icon\r", ".DS_Store", "desktop.ini"):
                (path / name).write_bytes(content)
        if path != hub and path.suffix in (".lance", ".manifest") and path.stem.replace("-", "").isalnum():
            for name in (f"._{path.name}", f"{path.stem} (conflicted copy){path.suffix}"):
                path.with_name(name).write_bytes(content)


@pytest.fixture
def often_compacted(monkeypatch):
    monkeypatch.setattr(hub_module, "_APPENDS_PER_COMPACTION", 3)


def test_the_files_that_a_drive_adds_are_passed_over(laptop, desktop, hub, often_compacted):
    facts = [PORT, DEPLOYS, "Fonts are served from our own domain.", "Invoices are numbered by year."]
    for fact in facts:
        id = laptop.remember(fact)
        litter(hub, fact.encode())
        assert laptop.sync()["waiting"] == []
        litter(hub, b"changed")
        assert desktop.sync()["waiting"] == []
    assert desktop.active() == sorted(facts)
    [table] = [path for path in hub.glob("*-1.lance") if len(list(path.glob("_transactions/[1-9]*")))]
    laptop.forget(id)
    settle(laptop, desktop)
    assert desktop.active() == sorted(facts[:-1])
    assert not table.exists()


def test_a_hub_stays_the_size_of_its_content(hub, tmp_path, often_compacted):
    tables = Hub(Address(str(hub)), tmp_path / "drafts")
    rows = [Row(number, str(number), os.urandom(500).hex()) for number in range(220)]
    tables.create("a", 1, rows[:200])
    for row in rows[200:]:
        tables.append("a", 1, [row])
    sizes = [path.stat().st_size for path in hub.rglob("*") if path.is_file()]
    assert sum(sizes) < 1.2 * sum(len(row.body) for row in rows)
    assert len(sizes) < 15
    assert tables.read("a", 1, 0) == rows
    assert rows[-1].body in text_in(hub)  # As LanceDB alone reads it, in an older release.
    assert not (tmp_path / "drafts").exists()


@pytest.mark.parametrize("copied", range(5))
def test_an_append_that_is_cut_short_leaves_a_whole_table(hub, tmp_path, often_compacted, monkeypatch, copied):
    tables, rows = Hub(Address(str(hub)), tmp_path / "drafts"), [Row(number, "key", "body") for number in range(4)]
    tables.create("a", 1, rows[:1])
    tables.append("a", 1, rows[1:2])
    replace, calls = files.replace, iter(range(100))

    def unplugged(path, content):
        if hub in path.parents and next(calls) == copied:
            raise OSError(errno.EIO, "Input/output error")
        replace(path, content)

    monkeypatch.setattr(files, "replace", unplugged)
    with pytest.raises(MemshareError, match="Input/output error"):
        tables.append("a", 1, rows[2:3])
    assert tables.read("a", 1, 0) in (rows[:2], rows[:3])
    tables.append("a", 1, rows[3:])
    assert tables.read("a", 1, 3) == rows[3:]


_WRITE = """
import pathlib, sys
from memshare.sync import address, hub
hub._APPENDS_PER_COMPACTION = 2
tables = hub.Hub(address.Address(sys.argv[1]), pathlib.Path(sys.argv[2]))
tables.create("a", 1, [hub.Row(1, "key", "first")])
tables.append("a", 1, [hub.Row(2, "key", "second")])
"""


@pytest.mark.strace
def test_no_link_is_made_and_no_mode_is_set_in_the_hub(hub, tmp_path):
    require(strace := shutil.which("strace"), "strace")
    require(subprocess.run([strace, "true"], capture_output=True).returncode == 0, "permission to use strace")
    trace = tmp_path / "trace"
    command = [sys.executable, "-c", _WRITE, hub, tmp_path / "drafts"]
    subprocess.run([strace, "-f", "--seccomp-bpf", "-e", "trace=/^link|chmod", "-o", trace, *command], check=True)
    assert "second" in text_in(hub)
    assert str(tmp_path / "drafts") in trace.read_text()
    assert str(hub) not in trace.read_text()
