import json
import shlex
import threading

import pytest

from memshare.errors import MemshareError
from memshare.index.embedding import cache
from memshare.server import writer
from memshare.server.api import doctor
from memshare.settings import Settings
from tests.support.in_process import InProcess
from tests.support.sandbox import eventually


def test_a_sound_installation_passes(common):
    assert common.failures() == {}


@pytest.mark.slow
def test_each_fault_is_named_with_its_fix(bare):
    assert "install-hooks" in bare.failures()["hooks"]
    bare.run("install-hooks")
    assert bare.failures() == {}
    installed = bare.settings.read_text()

    bare.settings.write_text(installed.replace(shlex.split(bare.command("Stop"))[0], "/gone/python"))
    assert set(bare.failures()) == {"hooks", "recall"}
    assert "/gone/python" in bare.failures()["hooks"]
    bare.settings.write_text(json.dumps({**json.loads(installed), "disableAllHooks": True}))
    assert "disableAllHooks" in bare.failures()["hooks"]
    bare.settings.write_text(installed)

    (bare.data / "config.toml").write_text('exlude = ["/clients"]')
    assert "'exlude', which is no setting. Did you mean 'exclude'?" in bare.failures()["settings"]


def test_the_default_model_on_torch_is_a_fault(home, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(doctor.remote, "call", lambda _check_model: True)  # Loading it for real takes half a minute.
    (folder := cache.prepared_folder(Settings().model)).mkdir(parents=True)
    (folder / cache.DESCRIPTION).write_text('{"runtime": "torch"}')
    with pytest.raises(MemshareError, match=f"runs on torch.*Delete {folder}"):
        doctor._CHECKS["model"](home)


def test_a_writer_that_hangs_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "STUCK_SECONDS", 2)  # Above the pause of an idle writer.
    end = threading.Event()

    def hang_in_a_transaction():
        with mind.state.database.transaction():
            end.wait()

    with InProcess(tmp_path) as mind:
        mind.writer.submit(hang_in_a_transaction)
        assert "on one step" in eventually(mind.writer.stuck_notice)
        threading.Timer(2, end.set).start()
        assert "memshare is not working" in mind.briefing("shop")
        assert eventually(lambda: not mind.writer.stuck_notice())


@pytest.mark.slow
def test_failing_writes_are_not_hidden_and_lose_nothing(bare):
    bare.run("install-hooks")
    project = bare.project()
    (bare.data / "agents").write_text("a file where a folder should be")
    bare.hook("Stop", project, bare.write_session(project, "The staging port is 5544."))
    assert "Capture failed" in eventually(lambda: bare.failures().get("capture"))
    assert "not working" in bare.hook("SessionStart", project, source="startup")
    (bare.data / "agents").unlink()
    assert eventually(lambda: bare.found(project, "5544"))
    assert bare.failures() == {}
