import json
import sys
import time

from tests.support.sandbox import CACHE, Sandbox

FACT = "The nightly export fails because the disk on the worker fills up."
# Shares no keyword with the fact, so only a vector can find it.
PARAPHRASE = "storage exhausted overnight"
SMALL_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DESCRIPTION = "memshare/models/granite-embedding-107m-multilingual-*/model.json"
COLLECTED = time.time()  # Before any test of this run has started.


def test_the_export_agrees_with_the_original_and_keeps_torch_out_of_the_server(common):
    [description] = CACHE.glob(DESCRIPTION)
    assert json.loads(description.read_text())["agreement"] > 0.98
    project = common.project()
    common.converse(project, FACT)
    assert common.found(project, PARAPHRASE) == [FACT, "start"]  # The second is the project's one commit.
    if sys.platform == "linux":
        with open(f"/proc/{common.server_pid()}/maps") as libraries:
            assert "libtorch" not in libraries.read()


def test_the_default_model_is_exported_and_does_not_fall_back_to_torch(model, tmp_path):
    [path] = CACHE.glob(DESCRIPTION)
    if path.stat().st_mtime < COLLECTED:  # Older code may have made the export that the other tests use.
        (tmp_path / "huggingface").symlink_to(CACHE / "huggingface")
        with Sandbox(XDG_CACHE_HOME=str(tmp_path)) as box:
            said = box.run("install-hooks", "--no-backfill").stderr
            assert box.report("status")["model"]["ready"], said
        [path] = tmp_path.glob(DESCRIPTION)
    description = json.loads(path.read_text())
    assert description["runtime"] == "onnx"
    assert description["agreement"] > 0.98


def test_recall_goes_by_keyword_when_the_model_cannot_be_fetched(tmp_path):
    with Sandbox(XDG_CACHE_HOME=str(tmp_path), HF_HUB_OFFLINE="1") as box:
        done = box.run("install-hooks")
        assert "by keyword" in done.stderr
        assert "could not be fetched" in done.stderr  # The `model` fixture goes by these words.
        project = box.project()
        box.converse(project, FACT)
        assert FACT in box.recall(project, "why does the nightly export fail?")
        assert box.recall(project, "write a haiku about autumn leaves") == ""
        doctor = box.run("doctor", check=False)
        assert (doctor.returncode, "recall goes by keyword" in doctor.stdout) == (1, True)


def test_a_model_of_the_same_size_is_noticed_and_the_gate_still_works(box):
    project = box.project()
    box.converse(project, FACT, "The invoices are rendered by a headless browser.")
    box.run("config", "set", "model", SMALL_MODEL)
    box.run("server", "start")
    assert FACT in box.recall(project, "why does the nightly export fail?")
    box.run("ingest")
    # Against the first model's vectors, the second model's would be noise.
    assert box.report("search", "--explain", FACT, cwd=project)[0]["signals"]["meaning"] > 4
    assert box.found(project, PARAPHRASE)[0] == FACT
    assert box.recall(project, "write a haiku about autumn leaves") == ""


def test_a_model_that_cannot_be_exported_runs_directly(box, tmp_path):
    # A bag of words is a real sentence-transformers model, of another size, with nothing in it to trace.
    (tmp_path / "bag" / "0_BoW").mkdir(parents=True)
    module = {"idx": 0, "name": "0", "path": "0_BoW", "type": "sentence_transformers.models.BoW"}
    (tmp_path / "bag" / "modules.json").write_text(json.dumps([module]))
    (tmp_path / "bag" / "0_BoW" / "config.json").write_text(json.dumps({"vocab": "nightly export disk tests".split()}))
    project = box.project()
    box.converse(project, FACT)
    box.env["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    box.run("config", "set", "model", tmp_path / "bag")
    box.run("ingest")
    [description] = tmp_path.glob("cache/memshare/models/*/model.json")
    assert json.loads(description.read_text())["runtime"] == "torch"
    assert box.report("search", "--explain", "nightly export disk", cwd=project)[0]["signals"]["meaning"] > 1
    assert "runs on torch" in box.run("doctor").stdout
