import pytest

from memshare.errors import MemshareError
from memshare.hosts.opencode.host import HOST
from tests.support import sandbox
from tests.support.opencode import SETTINGS, database_in


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_disconnect_leaves_the_users_files_as_they_were(home, config):
    (config / "opencode.jsonc").write_text(SETTINGS)
    (config / "plugins").mkdir()
    (config / "plugins/own.js").write_text("export default {}")
    before = contents(config)
    sandbox.connect(home, "opencode")
    assert "already has the plugin" in sandbox.connect(home, "opencode")
    assert contents(config).items() > before.items()
    sandbox.disconnect(home, "opencode")
    assert (contents(config), HOST.is_connected(home)) == (before, False)


def test_a_plugin_of_the_users_own_keeps_its_name(home, config):
    (own := config / "plugins/memshare.js").parent.mkdir()
    own.write_text("// My own")
    assert "something of your own stays" in sandbox.connect(home, "opencode")
    with pytest.raises(MemshareError, match="lacks the plugin"):
        HOST.setup(home).require_working()
    sandbox.disconnect(home, "opencode")
    assert contents(own.parent) == {"memshare.js": "// My own"}


@pytest.mark.parametrize(("name", "below"), [("XDG_CONFIG_HOME", "opencode"), ("OPENCODE_CONFIG_DIR", "")])
def test_the_folder_is_found_as_opencode_finds_it(home, tmp_path, monkeypatch, name, below):
    monkeypatch.setenv(name, str(tmp_path / "moved"))
    with pytest.raises(MemshareError, match="OpenCode was not found"):
        sandbox.connect(home, "opencode")
    (folder := tmp_path / "moved" / below).mkdir(parents=True)
    sandbox.connect(home, "opencode")
    assert (folder / "plugins/memshare.js").exists()


def test_doctor_names_each_fault_and_purge_takes_the_plugin_out(installed):
    box, plugin = installed, installed.home / ".config/opencode/plugins/memshare.js"
    plugin.parents[1].mkdir(parents=True)
    (database := database_in(box.home)).parent.mkdir(parents=True)
    database.touch()
    assert "is not in the format of OpenCode 2" in box.run("connect", "opencode").stdout
    assert "is not in the format of OpenCode 2" in box.failures()["opencode"]
    plugin.write_text(plugin.read_text() + "// As an earlier release had it.")
    assert "in an outdated form. Run `memshare connect opencode`" in box.failures()["opencode"]
    box.run("uninstall-hooks", "--purge", "--yes")
    assert (contents(plugin.parents[1]), box.data.exists(), database.exists()) == ({}, False, True)
