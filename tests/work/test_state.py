"""Where the work stands, as its sessions tell it."""

from datetime import date, timedelta

import pytest

from memshare.errors import MemshareError
from tests.support.machine import Machine, settle
from tests.support.stories import CONCLUSION, GOAL, OPEN, refunds, search_box
from tests.support.work import Session, check_out


def timeline(dev, since=None, until=None, branch=None, all_projects=False):
    return dev.call("timeline", folder=dev.shop, since=since, until=until, branch=branch, all_projects=all_projects)


def test_a_side_question_a_script_and_asking_for_the_state_displace_nothing(dev):
    first = refunds(dev, days_ago=3)
    with first:
        first.turn("btw, what is a monad?", "A monad wraps values so that computations on them can be chained.")
    with Session(dev, "refunds", 2) as session:
        session.turn("What does HTTP 418 mean?", "It is the teapot status, from a joke specification of the year 1998.")
    with Session(dev, "refunds", 1, entrypoint="sdk-cli") as session:
        session.turn("Update the copyright year.")
        session.edit("LICENSE")
        session.reply("The copyright year in the licence file is now the current one, and nothing else changed.")
    with Session(dev, "refunds") as session:
        session.turn("上次做到哪了", "上次完成了退款接口，账本导出还需要加一列，文档也还没有写完。")
    check_out(dev, "refunds")
    briefing = dev.briefing("shop")
    assert [text in briefing for text in (GOAL, CONCLUSION, OPEN)] == [True] * 3
    assert [text in briefing for text in ("monad", "teapot", "copyright", "退款")] == [False] * 4


def test_only_the_agents_own_tick_closes_an_item_and_the_rest_keep_their_dates(dev):
    refunds(dev, days_ago=3)
    with Session(dev, "refunds", 2) as session:
        session.turn("Carry on.")
        session.tasks(**{"Retry failed refunds": "in_progress", "Alert on stuck refunds": "pending"})
    with Session(dev, "refunds", 1) as session:
        session.turn("Carry on.")
        session.tasks(**{"Retry failed refunds": "completed"})
        session.reply("I added the refund column to the ledger export.")
    check_out(dev, "refunds")
    first, second = (date.today() - timedelta(days) for days in (3, 2))
    items = f"{OPEN}; Document the webhook payload. (so said on {first}); Alert on stuck refunds (so said on {second})"
    assert f"- open: {items}\n- last conclusion: I added the refund column" in dev.briefing("shop")


def test_a_parallel_session_is_mentioned_until_it_ends(dev):
    other = refunds(dev, days_ago=0.005)
    assert "in parallel" not in dev.briefing("shop")
    check_out(dev, "refunds")
    assert "Another session was at work on branch refunds" in dev.briefing("shop")

    with Session(dev, "taxes", 0.001) as own:
        own.turn("Add tax.")
        own.edit("payments/refunds.py")
    assert "It has edited payments/refunds.py too" in dev.recall("shop", "go on", own.id)
    assert dev.recall("shop", "go on", own.id) == ""
    dev.state.ended_sessions.add(other.id)
    assert "in parallel" not in dev.briefing("shop")


def test_the_timeline_and_search_count_back_from_the_last_activity(dev):
    search_box(dev, days_ago=40)
    session = refunds(dev, days_ago=30)
    with Session(dev, project="blog", days_ago=31) as other:
        other.turn("Write the post.", "The post is written.")

    [entry] = timeline(dev, "3d")
    assert {key: entry[key] for key in ("session", "branch", "pull_request", "kind", "goal", "files")} == {
        "session": session.id,
        "branch": "refunds",
        "pull_request": 41,
        "kind": "work",
        "goal": GOAL,
        "files": ["payments/refunds.py"],
    }
    day = str(date.today() - timedelta(40))
    assert timeline(dev) == timeline(dev, "yesterday") == [entry]
    assert [each["branch"] for each in timeline(dev, "2w")] == ["search-box", "refunds"]
    assert timeline(dev, until="3d") == timeline(dev, day, day) == timeline(dev, branch="search-box") != []
    assert [each["goal"] for each in timeline(dev, "3d", all_projects=True)] == ["Write the post.", GOAL]

    def found(**period):
        results = dev.call("search", query="search refund", folder=dev.shop, all_projects=False, limit=9, **period)
        return {result["session"] == session.id for result in results}

    assert (found(), found(since="3d"), found(until=day)) == ({True, False}, {True}, {False})


@pytest.mark.parametrize(("since", "until"), [("soon", None), ("2026-02-30", None), ("1d", "3d"), ("-3d", None)])
def test_a_bad_time_is_named(dev, since, until):
    with pytest.raises(MemshareError, match=since):
        timeline(dev, since, until)


def test_another_machine_knows_the_state_from_the_summary(dev, tmp_path):
    refunds(dev, days_ago=3)
    search_box(dev)
    dev.distill()
    with Machine(tmp_path / "desktop", dev.hub) as desktop:
        settle(dev, desktop)
        check_out(desktop, "refunds")
        briefing = desktop.briefing("shop")
    assert [text in briefing for text in ("(PR #41)", GOAL, OPEN, "search box")] == [True, True, True, False]
