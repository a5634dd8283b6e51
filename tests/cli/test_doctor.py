import json
import shlex

from tests.support.sandbox import eventually


def failures(box):
    done = box.run("doctor", "--json", check=False)
    failed = {finding["check"]: finding["message"] for finding in json.loads(done.stdout) if not finding["ok"]}
    assert done.returncode == bool(failed)
    return failed


def test_a_sound_installation_passes(common):
    assert failures(common) == {}


def test_each_fault_is_named_with_its_fix(bare):
    assert "install-hooks" in failures(bare)["hooks"]
    bare.run("install-hooks")
    assert failures(bare) == {}
    installed = bare.settings.read_text()

    bare.settings.write_text(installed.replace(shlex.split(bare.command("Stop"))[0], "/gone/python"))
    assert set(failures(bare)) == {"hooks", "recall"}
    assert "/gone/python" in failures(bare)["hooks"]
    bare.settings.write_text(json.dumps({**json.loads(installed), "disableAllHooks": True}))
    assert "disableAllHooks" in failures(bare)["hooks"]
    bare.settings.write_text(installed)

    (bare.data / "config.toml").write_text('exlude = ["/clients"]')
    assert "exlude" in failures(bare)["settings"]


def test_failing_writes_are_not_hidden_and_lose_nothing(bare):
    bare.run("install-hooks")
    project = bare.project()
    (bare.data / "agents").write_text("a file where a folder should be")
    bare.hook("Stop", project, bare.write_session(project, "The staging port is 5544."))
    assert "Capture failed" in eventually(lambda: failures(bare).get("capture"))
    assert "not working" in bare.hook("SessionStart", project, source="startup")
    (bare.data / "agents").unlink()
    assert eventually(lambda: bare.found(project, "5544"))
    assert failures(bare) == {}
