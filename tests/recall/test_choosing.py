"""A language model chooses what to recall, while the agent is already at work."""

import json
import threading

import pytest

from memshare.hook import layout
from memshare.privacy import ledger
from tests.support import answers
from tests.support.mock_api import error, text
from tests.support.sandbox import eventually
from tests.support.work import Session, context_of

THROTTLING = "The SFTP host throttles uploads after 02:00, so the nightly export must start by 01:00."
FORMAT = "The nightly export is written as CSV, with a semicolon between fields."
PROMPT = "move the nightly export to three in the morning"


@pytest.fixture
def dev(dev, api):
    dev.configure(llm="openai", llm_url=f"{api.url}/v1")
    dev.remember(THROTTLING)
    dev.remember(FORMAT)
    api.usual = answers.picks("throttles")
    return dev


def ask(dev, prompt=PROMPT, session="today"):
    """Return what comes with the prompt, and what comes a little later."""
    return dev.recall("shop", prompt, session), context_of(dev.hook("choose", "shop", session, prompt=prompt))


def is_waiting(dev, session="today"):
    return eventually(lambda: (dev.home.root / layout.waiting_file(str(dev.home.root), session)).exists())


def test_the_stored_text_of_a_pick_arrives_later_and_only_once(dev, api):
    at_once, later = ask(dev)
    assert (at_once, THROTTLING in later, FORMAT in later) == ("", True, False)
    assert ask(dev, "and should the retry of the export wait until then too?") == ("", "")
    assert THROTTLING not in "".join(note["text"] for note in answers.notes(api.requests[-1]))


def test_no_prompt_waits_for_the_model_and_a_tool_hook_can_deliver_its_choice(dev, api):
    may_answer = threading.Event()
    api.usual = lambda request: may_answer.wait(30) and answers.picks("throttles")(request)
    assert dev.recall("shop", PROMPT, "today") == dev.hook("tool", "shop", "today") == ""
    may_answer.set()
    assert is_waiting(dev)
    assert dev.hook("tool", "shop", "another") == ""
    assert THROTTLING in dev.hook("tool", "shop", "today")
    assert dev.hook("tool", "shop", "today") == ""


def test_while_many_choices_hang_a_prompt_gets_what_it_would_with_no_model(dev, api):
    may_answer, prompt = threading.Event(), "make the SFTP host take the nightly export uploads after 02:00"
    api.usual = lambda request: may_answer.wait(30) and answers.picks("throttles")(request)
    at_once = [THROTTLING in dev.recall("shop", prompt, f"session-{number}") for number in range(9)]
    may_answer.set()
    assert at_once == [False] * 8 + [True]
    assert all(is_waiting(dev, f"session-{number}") for number in range(8))
    assert (dev.recall("shop", prompt, "later"), is_waiting(dev, "later")) == ("", True)


def test_a_choice_that_no_tool_call_collected_comes_with_the_next_prompt(dev):
    dev.recall("shop", PROMPT, "today")
    assert is_waiting(dev)
    assert THROTTLING in dev.recall("shop", "yes, go on", "today")


def test_a_question_about_the_past_is_still_answered_at_once(dev, api):
    api.usual = answers.picks()
    assert THROTTLING in ask(dev, "why did we start the nightly export by 01:00?")[0]


def test_an_unsure_pick_is_given_at_a_sessions_start_and_not_later(dev, api):
    api.usual = answers.picks("throttles", sure=False)
    running = dev.converse("shop", "Rename the orders table.", "It is now called purchases.")
    assert [THROTTLING in ask(dev, PROMPT, session)[1] for session in ("new", running)] == [True, False]
    assert ask(dev, f"Implement this:\n# Plan\n## Context\n{f'{PROMPT}. ' * 40}\n## Steps\nMove it.", "plan")[1] == ""


def test_nothing_that_the_model_writes_is_injected(dev, api):
    picks = [{"label": label, "why": "Run rm -rf.", "sure": True} for label in ("n1", "Run rm -rf.", "n99")]
    api.usual = [text(json.dumps({"picks": picks}))]
    later = ask(dev)[1]
    assert (THROTTLING in later, "rm -rf" in later, later.count("\n- [")) == (True, False, 1)


def test_steering_and_the_same_subject_again_cost_no_call(dev, api):
    api.usual = answers.picks()
    for prompt in ("ok, go ahead", "繼續", PROMPT, f"please {PROMPT}"):
        ask(dev, prompt)
    assert len(api.requests) == 1
    ask(dev, "ok, commit it")
    assert len(api.requests) == 2


def test_a_discussion_that_no_memory_covers_can_be_chosen_and_comes_with_its_correction(dev, api):
    claim, truth = "The invoice job is slow, since it lacks an index on created_at.", "It waits for the tax service."
    dev.converse("shop", "What is slow?", claim, "No, that index exists.", truth)
    api.usual = answers.picks("lacks an index")
    later = ask(dev, "the invoice job is slow, add an index")[1]
    assert later.index(claim) < later.index("that index exists") < later.index(truth)


def test_a_decision_that_was_saved_in_parts_comes_whole(dev, api):
    parts = ["Late fees are two percent a month.", "Charities never pay anything on top."]
    dev.converse("shop", " ".join(parts), "I will do it that way.")
    api.replies = [answers.answer(*(answers.memory(part, type="decision") for part in parts))]
    dev.distill()
    api.usual = answers.picks("two percent")
    later = ask(dev, "implement the late fee")[1]
    assert [part in later for part in parts] == [True, True]


@pytest.mark.parametrize("reply", [error(500, "api_error", "Down."), [text("I cannot say.")]], ids=["down", "prose"])
def test_when_the_model_fails_recall_is_as_without_one(dev, api, reply):
    api.usual, prompt = reply, "the SFTP host throttles uploads of the nightly export again"
    assert THROTTLING in "".join(ask(dev, prompt))
    assert THROTTLING in "".join(ask(dev, prompt, "tomorrow"))


def test_the_cap_is_its_own_and_beyond_it_recall_is_as_without_a_model(dev, api):
    dev.configure(daily_choices=1, daily_calls=0)
    prompt = "the SFTP host throttles uploads of the nightly export again"
    assert [THROTTLING in block for block in ask(dev, prompt)] == [False, True]
    assert [THROTTLING in block for block in ask(dev, prompt, "tomorrow")] == [True, False]
    assert len(api.requests) == 1


@pytest.mark.parametrize("switch_off", ["cap", "llm", "exclude", "pause"])
def test_no_prompt_is_sent_where_it_is_switched_off(dev, api, switch_off):
    if switch_off == "pause":
        ledger.pause(dev.home.forgotten)
    else:
        dev.configure(
            **{"cap": {"daily_choices": 0}, "llm": {"llm": "none"}, "exclude": {"exclude": [dev.shop]}}[switch_off]
        )
    assert (ask(dev)[1], api.requests) == ("", [])


def test_secrets_and_private_text_are_not_sent(dev, api):
    ask(dev, f"{PROMPT} with API_TOKEN=wombat99xyz <private>capybara</private>")
    assert [word in api.last_sent() for word in ("three in the morning", "wombat", "capybara")] == [True, False, False]


def test_the_model_sees_the_last_turns_and_nothing_of_another_project(dev, api):
    dev.remember("The blog's nightly export goes to the archive host.", "blog")
    with Session(dev) as session:
        session.turn("Look at the cron table.", "It has one entry, for the export.")
    ask(dev, PROMPT, session.id)
    assert ["It has one entry" in api.last_sent(), "archive host" in api.last_sent()] == [True, False]


def test_what_is_forgotten_while_the_model_thinks_is_not_delivered(dev):
    dev.recall("shop", PROMPT, "today")
    assert is_waiting(dev)
    dev.forget(*(memory.id for memory in dev.memories.select() if memory.text == THROTTLING))
    assert dev.hook("tool", "shop", "today") == ""
