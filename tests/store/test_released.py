"""Each folder in released/ was written by a released format: a data folder, its export and hub, and what `show` gave.

Never change one. For a new format, add another.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.machine import Machine
from tests.support.work import hint

RELEASED = sorted(Path(__file__).with_name("released").iterdir())


def has_all(found, expected):
    """Later releases may add keys."""
    if isinstance(expected, dict):
        return all(has_all(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(has_all, found, expected))
    return found == expected


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_a_data_folder_opens_whole(folder, tmp_path):
    shutil.copytree(folder / "home", tmp_path / ".memshare")
    with Machine(tmp_path, None) as machine:
        machine.call("ingest", paths=[], wait=True)
        for expected in json.loads((folder / "shown.json").read_text()):
            assert has_all(machine.call("show", id=expected["id"]), expected)
        assert "The provider retries" in machine.recall("shop", "why do callbacks arrive twice?")
        assert "请用中文回答" in machine.briefing("shop")
        assert machine.state.policy().settings.max_chars == 2000
        assert machine.call("undo_dream")["reversed"] == 1
        assert not machine.holds("painting")


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
@pytest.mark.parametrize("source", ["export", "hub"])
def test_an_export_and_a_hub_are_read_whole(folder, source, tmp_path):
    with Machine(tmp_path, shutil.copytree(folder / "hub", tmp_path / "hub")) as machine:
        if source == "hub":
            machine.sync()
        else:
            machine.call("import_file", path=str(folder / "export.jsonl"), folder=machine.shop, scope=None)
        for expected in json.loads((folder / "shown.json").read_text()):
            wanted = {key: expected[key] for key in ("text", "scope", "project", "status", "history", "sources")}
            assert has_all(machine.call("show", id=expected["id"]), wanted)


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_an_upgraded_machine_replaces_its_old_table(folder, tmp_path):
    shutil.copytree(folder / "home", tmp_path / ".memshare")
    with Machine(tmp_path, shutil.copytree(folder / "hub", tmp_path / "hub")) as machine:
        machine.sync()
        assert [path.name[:10] for path in machine.hub.iterdir()] == ["memshare2-"]
        with Machine(tmp_path / "other", machine.hub) as other:
            other.sync()
            assert other.active() == machine.active()


@pytest.mark.parametrize("folder", RELEASED[1:], ids=lambda folder: folder.name)
def test_the_commands_of_format_3_and_later_are_known(folder, tmp_path):
    shutil.copytree(folder / "home", tmp_path / ".memshare")
    with Machine(tmp_path, None) as machine:
        machine.call("ingest", paths=[], wait=True)
        assert "`uv run pytest` worked" in hint(machine, "pytest", "pytest: command not found")
