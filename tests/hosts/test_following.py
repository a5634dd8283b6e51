"""One transcript that cannot be read holds up no other."""

from memshare.capture import indexing
from memshare.hosts import progress
from memshare.hosts.claude_code.parser import TranscriptParser
from tests.support.transcript import append, record


def test_a_fault_in_one_transcript_names_it_and_is_tried_again(dev, monkeypatch):
    paths = {name: dev.root / "transcripts" / f"{name}.jsonl" for name in ("bad", "good")}
    for name, path in paths.items():
        append(path, record("user", f"The {name} one.", dev.shop, name))
    read = TranscriptParser.read

    def ingest():
        dev.call("ingest", paths=list(map(str, paths.values())), wait=True)
        return progress.problems(dev.state.database)

    with monkeypatch.context() as patch:
        patch.setattr(TranscriptParser, "read", lambda *args: 1 / ("bad" not in str(args[1])) and read(*args))
        [problem] = ingest()
    assert problem.startswith(f"{paths['bad']} cannot be read: ZeroDivisionError")
    assert dev.said("good") == "The good one."
    assert (ingest(), dev.said("bad")) == ([], "The bad one.")


def test_a_session_that_cannot_be_indexed_is_named_too(dev, monkeypatch):
    index = indexing.index_batch
    monkeypatch.setattr(indexing, "index_batch", lambda *args: int("x") if args[1].stem == "bad" else index(*args))
    for name in ("bad", "good"):
        dev.converse("shop", f"The {name} one.", session=name)
    [problem] = progress.problems(dev.state.database)
    assert "sessions/bad.jsonl fails with ValueError" in problem
    assert dev.passage("The good one.")
