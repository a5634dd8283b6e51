"""A dream's call to a language model, with a mock of an OpenAI-compatible endpoint."""

import json
import re

import pytest

from memshare.errors import MemshareError
from tests.support.answers import prompt_of
from tests.support.mock_api import error, tool

SENTENCE = "I spent the morning with you among the stubborn invoices."  # Ten words.
PARAGRAPH = " ".join([SENTENCE] * 10)


def narration(diary=PARAGRAPH, contradictions=()):
    def reply(request):
        notes = [json.loads(line) for line in re.findall(r'^\{"label":.*', prompt_of(request), re.MULTILINE)]
        pairs = [[note["label"] for note in notes if note["text"] in pair] for pair in contradictions]
        parts = {"went_well": "The numbering held.", "corrections": "", "ways_of_working": "", "watch_next": ""}
        return [tool("StructuredOutput", diary=diary, contradictions=pairs, **parts)]

    return reply


@pytest.fixture
def narrated(mind, api):
    mind.configure(llm="openai", llm_url=f"{api.url}/v1")
    mind.fill()
    api.usual = narration()
    return mind


def test_the_entry_opens_with_the_paragraph_in_the_personas_voice(narrated, api):
    persona = narrated.root / "SOUL.md"
    persona.write_text("\ufeffSpeak like a lighthouse keeper.\r\npassword=hunter2hunter2")
    narrated.configure(persona=str(persona))
    narrated.dream(dry_run=True)
    narrated.dream()
    assert f"## 2026-03-04 12:00\n\n{PARAGRAPH}\n" in narrated.page()
    assert "### What went well\n\n- The numbering held." in narrated.page()
    assert "lighthouse" in api.last_sent()
    assert "hunter2" not in api.last_sent()
    narrated.dream()
    assert len(api.requests) == 1

    narrated.call("forget", how="matching", values=[narrated.folder("shop"), "per country"], preview=False)
    assert "invoices" not in narrated.page()


@pytest.mark.parametrize(
    ("diary", "kept"),
    [
        (" ".join([SENTENCE] * 30), " ".join([SENTENCE] * 18)),
        ("今天和你一起整理了那些倔强的发票编号。" * 10,) * 2,
        ("", None),
    ],
    ids=["long", "chinese", "empty"],
)
def test_a_paragraph_is_held_to_its_length(narrated, api, diary, kept):
    api.usual = narration(diary)
    assert [note["text"] for note in narrated.dream()["notes"] if note["kind"] == "diary"] == [kept] * bool(kept)


def test_the_model_can_retire_only_the_older_of_two_related_memories(narrated, api):
    old, new = "Payment callbacks are handled in the web process.", "Payment callbacks are handled by a queue consumer."
    ids = [narrated.add(text) for text in (old, new, "Lunch is at noon.", "Parking is free.")]
    api.usual = narration(contradictions=[(new, old), ("Lunch is at noon.", "Parking is free.")])
    narrated.dream()
    assert narrated.statuses(*ids) == ["superseded", "active", "active", "active"]


def test_what_the_assistant_said_never_retires_the_users_rule(narrated, api):
    rule, claim = "Never upload the deploy keys to the vendor.", "The deploy keys must be uploaded to the vendor."
    ids = [narrated.add(rule, type="preference"), narrated.add(claim)]
    api.usual = narration(contradictions=[(rule, claim)])
    assert "conflict" in [note["kind"] for note in narrated.dream()["notes"]]
    assert narrated.statuses(*ids) == ["active", "active"]


def test_calls_count_against_the_cap_and_a_failure_leaves_the_plain_account(narrated, api):
    narrated.configure(daily_calls=1)
    api.replies = [error(500, "api_error", "secret detail")]
    for number, cause in enumerate(["HTTP 500", "daily cap"]):
        narrated.outdate(number)
        assert len(narrated.dream()["changes"]) == 1
        assert cause in narrated.page()
    assert len(api.requests) == 1
    assert "secret detail" not in narrated.page()


def test_what_the_user_does_during_the_call_wins(narrated, api):
    [shard] = narrated.outdate(1)
    api.replies = [lambda request: narrated.call("pin", id=shard, pinned=True) and narration()(request)]
    assert narrated.dream()["changes"] == []

    secret = narrated.add("The pelican contract is signed.")
    forget = {"how": "ids", "values": [secret], "preview": False}
    api.replies = [lambda request: narrated.call("forget", **forget) and narration()(request)]
    with pytest.raises(MemshareError, match="forgotten during the dream"):
        narrated.dream()
    assert not any(b"pelican" in content for content in narrated.files().values())
