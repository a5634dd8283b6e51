"""What `status` and the Health page say of benefit and cost."""

import json
import time

import pytest

from memshare.server.api import status
from memshare.store import migrations
from memshare.store.sqlite import SqliteFile
from tests.support import answers
from tests.support.mock_api import completion, error
from tests.support.work import Session, hint

ERROR, REMEDY = "Error: could not connect to the database", "docker compose up -d db"
FACT = "The walrus gateway listens on port 7311."


def used(machine):
    machine.writer.write(lambda: None)
    return status.gather(machine.home)["last_30_days"]


@pytest.mark.parametrize(
    ("commands", "worked"),
    [({"ls": None, REMEDY: None}, 1), ({"ls": None, REMEDY: "Error: no daemon", "make": None}, 0), ({"ls": None}, 0)],
)
@pytest.mark.parametrize("lag", [-1, 1], ids=["failure recorded before the hint", "after it"])
def test_a_hint_has_worked_if_the_next_command_did(dev, commands, worked, lag):
    with Session(dev, days_ago=2) as session:
        session.turn("Migrate the database.")
        for command, problem in (("make migrate", ERROR), (REMEDY, None), ("make migrate", None)):
            session.run(command, problem)
    with Session(dev) as session:
        session.turn("Migrate it again.")
        session.run("make build")
        assert REMEDY in hint(dev, "make migrate", ERROR, session.id)
        session.clock = time.time() - 10 + lag
        session.run("make migrate", ERROR)
        for command, problem in commands.items():
            session.run(command, problem)
    assert (used(dev)["hints"], used(dev)["hints_worked"]) == (1, worked)


def test_tokens_are_those_reported_or_else_an_estimate_and_a_forget_lowers_no_cost(dev, api):
    dev.configure(llm="openai", llm_url=f"{api.url}/v1")
    dev.remember(FACT)

    def ask(prompt, reply):
        api.usual = reply
        dev.recall("shop", prompt, prompt)
        dev.hook("choose", "shop", prompt, prompt=prompt)
        return used(dev)

    reported = ask("move the walrus gateway", completion(json.dumps({"picks": []}), usage={"total_tokens": 1234}))
    assert (reported["tokens"], reported["estimated_tokens"]) == (1234, 0)
    assert ask("rename the walrus gateway", completion("no JSON", usage={"total_tokens": 66}))["tokens"] == 1300
    mixed = ask("restart the walrus gateway", answers.picks("7311"))
    assert mixed["tokens"] - 1300 == mixed["estimated_tokens"] > len(api.last_sent()) / 8
    before = ask("delete the walrus gateway", error(500, "api_error", "Down"))
    assert (before["calls"], before["tokens"], before["characters"] > len(FACT)) == (4, mixed["tokens"], True)
    assert status.gather(dev.home)["distill"]["choices_today"] == 4

    dev.forget(dev.folder("shop"), how="project")
    assert used(dev) == before


def test_status_counts_the_ids_that_an_agent_opens_and_not_the_users(installed):
    shop = installed.project()
    id = installed.remember(shop, FACT)
    assert FACT in installed.recall(shop, "remind me, which port does the walrus gateway listen on?")
    installed.run("show", id, cwd=shop)
    installed.run("show", id, cwd=shop, CLAUDECODE="1", CLAUDE_CODE_SESSION_ID="today")
    installed.settle()
    printed = " ".join(installed.run("status").stdout.split())
    assert "recalled for 1 of 1 prompt; the next command worked after 0 of 0 hints; agents opened 1 id" in printed
    assert "0 tokens in 0 calls to the language model" in printed


def test_the_daily_totals_of_an_earlier_release_are_kept(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS[:3])
        migrations.run(old := SqliteFile(home.database), home)
    totals = {"hints": 70, "briefings": 900}
    old.insert("state", [{"key": f"injected:{time.strftime('%F')}:{kind}", "value": totals[kind]} for kind in totals])
    figures = status.gather(home)["last_30_days"]
    assert (figures["hint_characters"], figures["briefing_characters"], figures["hints"]) == (70, 900, 0)
