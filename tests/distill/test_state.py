"""A model reads a branch's sessions oldest first. Each request has the branch's last state, and writes the next."""

import json
import uuid
from itertools import count, pairwise

from memshare.distill.queue import LLM
from memshare.privacy import ledger
from memshare.server.api import distilling
from memshare.store import distill_queue, summaries
from tests.support import transcript
from tests.support.answers import answer, memory, new_messages, prompt_of
from tests.support.mock_api import raw
from tests.support.transcript import days_ago

REPORT = "The endpoint now takes an amount, and rejects one above the total. " * 60


def work(mind, branch, *turns, days=0, session=None, **fields):
    session = session or str(uuid.uuid4())
    lines = transcript.conversation(mind.folder("shop"), session, *turns, when=days_ago(days))
    transcript.append(
        path := mind.root / f"{session}.jsonl", *(line | {"gitBranch": branch} | fields for line in lines)
    )
    mind.call("ingest", paths=[str(path)], wait=True)
    return session


def number_states(api):
    numbers = count(1)
    api.usual = lambda request: answer(open=f"Item {next(numbers)}.")(request)


def states_given(api):
    lines = (prompt_of(request).partition("LAST STATE\n")[2].partition("\n")[0] for request in api.requests)
    return [json.loads(line)["open"] if line else None for line in lines]


def test_each_branch_is_read_oldest_first_from_its_own_last_state(mind, api):
    for branch, days in (("refunds", 1), ("cache", 2), ("refunds", 4), ("cache", 3)):
        work(mind, branch, f"Work on {branch}, {days} days ago.", REPORT, days=days)
    number_states(api)
    mind.distill()
    assert [new_messages(request)[0][8:-10] for request in api.requests] == [
        "refunds, 4",
        "refunds, 1",
        "cache, 3",
        "cache, 2",
    ]
    assert states_given(api) == [None, "Item 1.", None, "Item 3."]
    work(mind, "refunds", "Carry on with the refunds.")
    mind.distill()
    assert states_given(api)[-1] == "Item 2."


def test_a_long_session_that_the_rules_have_read_is_handed_on_from_part_to_part(mind, api):
    work(mind, "refunds", *["Add partial refunds.", REPORT] * 3)
    mind.configure(llm="none")
    mind.distill()
    mind.configure(llm="openai", daily_calls=2)
    number_states(api)
    assert mind.distill()["capped"]
    mind.configure(daily_calls=100)
    mind.distill()
    assert states_given(api) == [None, "Item 1.", "Item 2."]


def test_the_state_outlasts_an_outage_and_follows_a_session_to_a_new_branch(mind, api):
    session = work(mind, "main", "Add partial refunds.", "The ledger is next.", days=1)
    number_states(api)
    mind.distill()
    work(mind, "refunds", "Move it to a branch.", session=session)
    api.replies = [raw(503, "")]
    assert [bool(mind.distill()["failure"]) for _ in range(2)] == [True, False]
    assert states_given(api) == [None, "Item 1.", "Item 1."]


def test_small_sessions_share_a_call_and_a_question_at_its_end_does_not_hide_the_state(mind, api):
    older = work(mind, "refunds", "Add partial refunds.", fact := "The provider allows three refunds.", days=2)
    work(mind, "refunds", "What does status 418 mean?", "It is a joke.", days=1)
    api.replies = [answer(memory(fact), open="The ledger lacks a column.")]
    assert mind.distill()["calls"] == 1
    assert [source.session for source in mind.memories.sources(mind.memories.select()[0].id)] == [older]
    assert summaries.get(mind.state.database, older, mind.folder("shop")).open == "The ledger lacks a column."
    work(mind, "refunds", "Carry on with the refunds.")
    mind.distill()
    assert states_given(api)[-1] == "The ledger lacks a column."


def test_a_request_does_not_grow_with_its_session(mind, api):
    for number in range(6):
        work(mind, "main", f"Look into failure {number} of the export.", "It was the disk.", session="one")
        mind.distill()
    assert len({len(prompt_of(request)) for request in api.requests[1:]}) == 1


def test_no_call_is_spent_on_a_scripts_run_but_one_is_on_a_short_order(mind, api):
    work(mind, "main", "Summarise the nightly log.", REPORT, entrypoint="sdk-cli")
    assert (mind.distill()["calls"], distill_queue.waiting(mind.state.database, LLM, 0)) == (0, [])
    work(mind, "main", "以后用tab")
    assert mind.distill()["calls"] == 1


def test_a_dry_run_counts_the_calls_that_fit_the_cap_and_changes_nothing(mind, api):
    work(mind, "refunds", *["From now on round half up.", REPORT] * 4)
    mind.configure(daily_calls=2)
    planned = mind.call("distill", history=False, dry_run=True, from_shell={})
    assert (planned["calls"], planned["capped"], api.requests, mind.memories.select()) == (2, True, [], [])
    assert mind.distill()["calls"] == 2


def during_the_first_call(api, action, reply):
    api.replies = [lambda request: [action()] and reply(request)]


def test_a_pause_during_a_call_ends_the_run_and_loses_nothing(mind, api):
    work(mind, "refunds", *["Add partial refunds.", REPORT] * 2)
    during_the_first_call(api, lambda: ledger.pause(mind.home.forgotten), answer(memory("Add partial refunds.")))
    distilling.run(mind.scheduled())
    assert (len(api.requests), mind.memories.select()) == (1, [])
    ledger.resume(mind.home.forgotten)
    assert mind.distill()["calls"] == 2


def test_what_is_rewound_during_a_call_leaves_no_memory_and_the_rest_is_read_again(mind, api):
    path, folder = mind.root / "one.jsonl", mind.folder("shop")
    lines = transcript.conversation(folder, "one", "Add refunds.", "They are added.", "Drop the ledger.", "It is gone.")
    for parent, line in pairwise(lines):
        line["parentUuid"] = parent["uuid"]

    def append(*records):
        transcript.append(path, *records)
        mind.call("ingest", paths=[str(path)], wait=True)

    append(*lines)
    instead = transcript.record("user", "Keep the ledger.", folder, "one", parentUuid=lines[1]["uuid"])
    during_the_first_call(api, lambda: append(instead), answer(memory("Drop the ledger.")))
    mind.distill()
    assert (mind.memories.select(), new_messages(api.requests[-1])[-1]) == ([], "They are added.")


def test_forgetting_a_session_erases_the_later_states_that_carry_it_on(mind, api):
    item = "Rotate the Quokkaworks key."
    steps = [
        (f"{item} Then add refunds.", item),
        ("Add a filter.", f"Test the filter. {item}"),
        ("Add a page.", "Style it."),
    ]
    sessions = []
    for days, (prompt, still_open) in zip((3, 2, 1), steps, strict=True):
        sessions.append(work(mind, "main", prompt, "That is in place.", days=days))
        api.replies = [answer(open=still_open)]
        mind.distill()
    mind.call("forget", how="session", values=sessions[:1], preview=False)
    assert [each.open for each in summaries.select(mind.state.database)] == ["Style it."]


def test_a_long_run_does_not_rewrite_the_markdown_after_each_call(laptop, api, monkeypatch):
    laptop.configure(llm="openai", llm_url=f"{api.url}/v1")
    monkeypatch.setattr("memshare.memories.markdown._REST_FACTOR", 10**6)  # However slow this machine is.
    secret, path, seen = laptop.remember("The okapi is shy."), laptop.home.memories / "project/shop.md", []
    laptop.remember("The logo is teal.")
    laptop.converse(
        "shop", *(f"Service {number} has port {7000 + number}. {'It is so. ' * 90}" for number in range(80))
    )

    def reply(request):
        if len(seen) == 3:
            laptop.edit("teal", "pink")  # In a file that lacks the latest memories.
        if len(seen) == 5:
            laptop.forget(secret)
        seen.append(path.read_text())
        return answer(memory(new_messages(request)[0].partition(" It")[0]))(request)

    api.usual = reply
    added = laptop.distill()["new"]
    assert (len(added) > 6, len(set(seen)), "okapi" in seen[5]) == (True, 3, False)
    assert laptop.active() == sorted([*added, "The logo is pink."])
    assert all(text in path.read_text() for text in laptop.active())
