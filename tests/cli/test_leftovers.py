import subprocess

import pytest


@pytest.mark.slow
def test_use_pause_and_uninstall_leave_nothing_behind(bare):
    project = bare.project()
    bare.write_session(project, "Hello.")
    before = set(bare.home.rglob("*"))
    bare.run("install-hooks")
    bare.converse(project, "From now on, always run the linter before you commit.")
    bare.run("pause")
    bare.converse(project, "From now on, always feed the pangolin.")
    for command in (["resume"], ["ingest"], ["distill"], ["dream", "--force"]):
        bare.run(*command, cwd=project)
    assert bare.files_holding("pangolin") == []
    bare.run("uninstall-hooks", "--purge", "--yes", cwd=project)
    left = [path for path in set(bare.home.rglob("*")) - before if path.is_file() and path.suffix != ".jsonl"]
    assert [path for path in left if "memshare" in path.name + path.read_text()] == bare.processes() == []
    assert subprocess.check_output(["git", "status", "--porcelain", "--ignored"], cwd=project, env=bare.env) == b""
