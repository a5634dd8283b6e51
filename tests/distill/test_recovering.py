"""What distillation sends after a language model has failed."""

import time

import pytest

from memshare.llm import spend
from memshare.llm.backend import Failure
from memshare.llm.openai import OpenAi
from memshare.server.api import distilling
from tests.support.answers import answer, new_messages, prompt_of
from tests.support.in_process import InProcess
from tests.support.mock_api import error, raw, text

FILLER = "The consumer reads the row and checks the key first. " * 10
TURNS = [turn for n in range(20) for turn in (f"We decided on callback {n}.", f"{FILLER}Middle {n}. {FILLER}".strip())]
TOO_LONG = error(400, "invalid_request_error", "The request exceeds the available context size.")


@pytest.fixture
def mind(tmp_path, api):
    with InProcess(tmp_path) as mind:
        mind.configure(llm="openai", llm_url=f"{api.url}/v1", daily_calls=100, daily_chars=5_000_000)
        api.usual = answer()
        yield mind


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


def test_a_size_that_fails_again_is_tried_only_once_more(mind, api):
    mind.converse("shop", *TURNS)
    read = answer_up_to(api, 6000)
    assert "too long" in mind.distill()["failure"]
    assert (mind.distill()["failure"], read) == (None, TURNS)
    assert sum(len(prompt_of(request)) > 6000 for request in api.requests) == 2


def test_only_a_message_that_is_too_long_alone_loses_its_middle(mind, api):
    mind.converse("shop", (FILLER * 10).strip(), *TURNS[1:4])
    read = answer_up_to(api, 4000)
    assert [bool(mind.distill()["failure"]) for _ in range(2)] == [True, False]
    assert ("[…]" in read[0], read[1:]) == (True, TURNS[1:4])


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
    [back_off] = spend.back_offs(mind.state.database).values()
    assert (len(calls), back_off.until > time.time() + 365 * 86400) == (1, True)
    assert "A dearer model answered." in mind.briefing("shop")
    mind.distill()
    assert spend.failure(mind.state.database) is None
