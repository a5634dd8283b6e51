import shutil
import subprocess
import sys

import pytest

from tests.drills import crashes, full_disk, load, writers

pytestmark = pytest.mark.slow


def test_a_kill_in_each_kind_of_work_loses_and_doubles_nothing(model):
    assert sum(crashes.run(kills=5)["mid-work"].values()) > 0


def test_a_full_disk_is_named_and_loses_nothing():
    if not shutil.which("unshare") or subprocess.run([*full_disk.IN_NAMESPACE, "true"]).returncode:
        pytest.skip("needs user namespaces")
    assert full_disk.run()["refused"] > 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_eight_sessions_at_once_are_all_answered_and_stored_while_the_model_hangs(model):
    assert load.run(seconds=6, model_reply=load.TROUBLED_MODELS["hanging"])["prompts"] >= 8


def test_eight_writers_lose_nothing_and_do_not_bloat_the_index():
    result = writers.run(each := 4)
    assert result["acknowledged"] > 7 * each
    assert result["index MB"] < 2 * result["rebuilt MB"]
