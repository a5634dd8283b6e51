"""What distillation sends after a language model has failed."""

import time
from dataclasses import replace

import pytest

from memshare.llm import spend
from memshare.llm.backend import Failure
from memshare.llm.openai import OpenAi
from memshare.server.api import distilling
from tests.support.answers import answer, new_messages, prompt_of
from tests.support.mock_api import error, raw, text

FILLER = "The consumer reads the row and checks the key first. " * 10
TURNS = [turn for n in range(20) for turn in (f"We decided on callback {n}.", f"{FILLER}Middle {n}. {FILLER}".strip())]
TOO_LONG = error(400, "invalid_request_error", "The request exceeds the available context size.")


def answer_up_to(api, characters):
    """Refuse longer prompts. Return a list that fills with the messages of the others."""
    read = []

    def reply(request):
        if len(prompt_of(request)) > characters:
            return TOO_LONG
        read.extend(new_messages(request))
        return answer()(request)

    api.usual = reply
    return read


@pytest.mark.parametrize(
    ("failure", "calls"), [(raw(402, ""), 4), (raw(404, ""), 4), ([text("No JSON here.")], 5)], ids=str
)
def test_after_six_failures_every_message_is_read_whole_in_few_calls(mind, api, failure, calls):
    mind.converse("shop", *TURNS)
    api.usual = failure
    assert all(mind.distill()["failure"] for _ in range(6))
    read = answer_up_to(api, 20_000)
    assert (mind.distill()["calls"], read) == (calls, TURNS)


def test_text_that_is_too_long_is_sent_again_in_halves_and_the_rest_at_that_size(mind, api):
    mind.converse("shop", *TURNS)
    read = answer_up_to(api, 7000)
    assert (mind.distill()["failure"], read) == (None, TURNS)
    assert sum(len(prompt_of(request)) > 7000 for request in api.requests) == 1


def test_only_a_message_that_is_too_long_alone_loses_its_middle(mind, api):
    mind.converse("shop", (FILLER * 10).strip(), *TURNS[1:4])
    read = answer_up_to(api, 4000)
    assert not mind.distill()["failure"]
    assert ("[…]" in read[0], read[1:]) == (True, TURNS[1:4])


def refuse(api, word):
    """Act as a content filter does. Return a list that fills with the messages of the other requests."""
    read = answer_up_to(api, 20_000)
    usual = api.usual
    api.usual = lambda request: error(400, "filter", "Refused.") if word in prompt_of(request) else usual(request)
    return read


def test_a_message_that_always_fails_holds_up_no_later_session_and_is_skipped_alone(mind, api):
    mind.converse("shop", *TURNS[:5], "The okapi escaped again.", *TURNS[6:10])
    mind.converse("shop", *TURNS[10:12])
    read = refuse(api, "okapi")
    results = [mind.distill() for _ in range(3)]
    assert sorted(read) == sorted(TURNS[:5] + TURNS[6:12])
    assert ["skipped" in each["reason"] for result in results for each in result["dropped"]] == [True]
    assert (results[-1]["failure"], mind.distill()["calls"], spend.failure(mind.state.database)) == (None, 0, None)


def test_a_model_that_breaks_down_in_the_middle_of_a_run_costs_at_most_one_message(mind, api):
    mind.converse("shop", *TURNS)
    read = answer_up_to(api, 20_000)
    api.replies, api.usual = [working := api.usual], [text("No JSON.")]
    assert mind.distill()["failure"]
    api.usual = working
    mind.distill()
    assert len(set(TURNS) - set(read)) == 1


def test_a_session_that_starts_with_such_a_message_is_read_in_the_end(mind, api):
    mind.converse("shop", "The okapi escaped again.", *TURNS[1:4])
    read = refuse(api, "okapi")
    assert [bool(mind.distill()["failure"]) for _ in range(9)] == [True] * 8 + [False]
    assert read == TURNS[1:4]


@pytest.mark.parametrize(("failure", "stops_others"), [([text("No JSON.")], False), (raw(429, ""), True)], ids=str)
def test_a_failure_puts_off_calls_for_other_purposes_unless_the_text_was_at_fault(mind, api, failure, stops_others):
    mind.converse("shop", *TURNS[:2])
    api.usual = failure
    for _ in range(2):
        distilling.run(mind.scheduled())
    back_off = spend.back_off(mind.state.database, mind.state.policy().usual_destination(), spend.CHOOSING)
    assert (len(api.requests), bool(back_off)) == (1, stops_others)


def test_a_proxy_that_is_down_holds_up_no_call_that_goes_another_way(mind):
    direct = mind.state.policy().usual_destination()
    proxied = replace(direct, variables={"HTTPS_PROXY": "http://dev:wombat@127.0.0.1:1"})
    spend.record_failure(mind.state.database, "It cannot be reached.", proxied)
    assert [bool(spend.back_off(mind.state.database, way, spend.DISTILLING)) for way in (direct, proxied)] == [
        False,
        True,
    ]
    assert not any(b"wombat" in path.read_bytes() for path in mind.home.root.rglob("*") if path.is_file())


def test_an_order_to_remember_does_not_wait_for_the_end_of_an_outage(mind, api):
    mind.converse("shop", order := "From now on keep fixtures in tests/data.")
    api.usual = raw(503, "")
    assert mind.distill()["new"] == [order]
    api.usual = answer()
    assert (mind.distill()["calls"], new_messages(api.requests[-1])) == (1, [order])


def test_the_end_of_the_days_cap_cuts_no_message(mind, api):
    mind.configure(daily_chars=23_000, dreaming=False)
    mind.converse("shop", *TURNS)
    read = answer_up_to(api, 20_000)
    assert mind.distill()["capped"]
    assert read == TURNS[: len(read)] != []


def test_the_providers_message_is_shown_and_not_stored(mind, api):
    mind.converse("shop", *TURNS[:2])
    api.usual = error(404, "not_found", "There is no zebra model.")
    assert "There is no zebra model." in mind.distill()["failure"]
    assert not any(b"zebra" in path.read_bytes() for path in mind.home.root.rglob("*") if path.is_file())


@pytest.mark.parametrize("first", ["distill", "dream"])
def test_after_a_failure_that_costs_money_only_the_user_tries_again(mind, monkeypatch, first):
    calls = []

    def ask(*arguments):
        calls.append(arguments)
        raise Failure("A dearer model answered.", needs_user=True)

    if first == "dream":
        mind.call("remember", text="The staging port is 5544.", folder=mind.folder("shop"))
    else:
        mind.converse("shop", *TURNS[:2])
    with monkeypatch.context() as patch:
        patch.setattr(OpenAi, "ask", ask)
        getattr(mind, first)()
        distilling.run(mind.scheduled())
    back_off = spend.back_off(mind.state.database, mind.state.policy().usual_destination(), spend.DISTILLING)
    assert (len(calls), back_off.until > time.time() + 365 * 86400) == (1, True)
    assert "A dearer model answered." in mind.briefing("shop")
    mind.distill()
    assert spend.failure(mind.state.database) is None
