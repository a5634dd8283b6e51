"""The explanation of a recall names what really brought its lines, or kept them out."""

import pytest

from tests.support.work import Session

PORT = "The walrus gateway listens on port 7311."


@pytest.fixture
def dev(dev):
    with Session(dev) as session:
        session.turn("Add partial refunds to the payments API.", "The endpoint now accepts an amount to refund.")
    dev.remember(PORT)
    return dev


def why(dev, prompt, session=None):
    dev.recall("shop", prompt, session)
    found = dev.call("list_recalls", project="", outcome="", query="", agent="", start=0, limit=1)
    return found["recalls"][0]["explanation"]


@pytest.mark.parametrize(
    ("prompt", "reason"),
    [
        ("ok, go on", "Nothing was searched for"),
        ("write a haiku about autumn", "The search found nothing"),
        ("where did we leave off?", "the record of work had the answer"),
        ("remind me, which port does the walrus gateway listen on?", "asks about the past"),
        ("commit it", "One of your rules"),
        ("look at the billing-service", "Another session or project"),
    ],
)
def test_a_logged_prompt_and_a_tried_one_get_the_same_single_reason(dev, prompt, reason):
    dev.remember("Always run the linter before you commit.")
    dev.remember("Invoices are numbered per country.", "billing-service")
    logged = why(dev, prompt)
    assert (reason in logged, logged.count(". ")) == (True, 0)
    assert dev.call("try_prompt", prompt=prompt, project="github.com/acme/shop")["explanation"] == logged


def test_a_match_that_was_not_given_has_its_reason(dev):
    question = "remind me, which port does the walrus gateway listen on?"
    dev.recall("shop", question, "today")
    assert "in the agent's context already" in why(dev, question, "today")
    dev.remember(f"The narwhal queue is drained {'very ' * 180}slowly.")
    dev.configure(max_chars=500)
    assert "did not fit" in why(dev, "remind me, how is the narwhal queue drained?")
