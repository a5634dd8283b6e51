"""One project over five days: the real client distils, the real model recalls, and only the paid API is a mock."""

from tests.support.answers import answer, memory
from tests.support.transcript import days_ago

SPLIT = "Let's split the service into three domains: orders, payments and stock."
DOMAINS = "The code has one package for each domain, and they share no tables: orders, payments and stock."
CAUSE = (
    "Signature checking is fine, and so is the isolation level. The provider retries the callback after five seconds, "
    "and we insert twice."
)
ADVICE = "Keep the de-duplication in the callback handler, keyed on the event id."
LESSON = "Duplicate payment callbacks come from provider retries. Ruled out: signature checks and isolation levels."
IN_HANDLER = "Payment callbacks are de-duplicated in the handler, by event id."
MOVE = "We're putting callbacks on a queue. The consumer de-duplicates them now."
IN_QUEUE = "Payment callbacks go through a queue, and its consumer de-duplicates them."


def test_a_decision_a_root_cause_and_a_change_of_design_each_reach_a_later_day(box, log_in, api):
    shop = log_in(box).project("shop")
    box.env["MEMSHARE_DAILY_CHOICES"] = "0"  # The mock cannot choose what to recall.

    def day(number, *turns, reply):
        box.converse(shop, *turns, when=days_ago(5.1 - number))
        api.replies = [reply]
        box.run("distill")

    decided = answer(
        memory(SPLIT, DOMAINS, "decision", importance=4), done="Split the service.", next="Move stock out."
    )
    day(1, SPLIT, "I have made the three packages.", reply=decided)
    briefing = box.briefing(shop)
    assert briefing.index("next: Move stock out.") < briefing.index(DOMAINS)

    traced = answer(
        memory("The provider retries the callback after five seconds", LESSON, "lesson"),
        memory(ADVICE, IN_HANDLER, "decision"),
        done="De-duplicated payment callbacks in the handler.",
    )
    day(
        3,
        "A payment was booked twice. Why?",
        f"{CAUSE}\n\n" + "That took a while to find. " * 3,
        "And the fix?",
        ADVICE,
        reply=traced,
    )
    block = box.recall(shop, "the callback is misbehaving again")
    assert f"· lesson] {LESSON}" in block

    day(5, MOVE, "Done.", reply=answer(memory(MOVE, IN_QUEUE, "decision", conflicts=["in the handler"])))
    assert box.listed(shop) == [DOMAINS, LESSON, IN_QUEUE]
    for block in (box.briefing(shop), box.recall(shop, "where does the handler de-duplicate payment callbacks?")):
        assert IN_QUEUE in block
        assert "handler" not in block
    current, history = (box.data / "memories" / "project" / "shop.md").read_text().split("## History")
    assert (IN_QUEUE in current, IN_HANDLER in history) == (True, True)
