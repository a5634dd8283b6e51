from itertools import permutations

import pytest

from memshare.memories.findings import Finding
from memshare.memories.reconcile import Reconciler
from memshare.store.database import Database
from memshare.store.memories import Memories, Source


@pytest.fixture
def memories(home):
    return Memories(Database(home))


def tell(memories, text, day, project="shop", scope="project", speaker="user", actor="rules"):
    source = Source("session", f"{project}-{day}", speaker, text, day)
    finding = Finding(text, "decision", scope, 3, day, speaker == "user", source)
    return Reconciler(memories, [project], actor).take(finding)


def current(memories, project="shop"):
    return sorted(memory.text for memory in memories.in_view([project]) if memory.status == "active")


@pytest.mark.parametrize(
    "story",
    [
        ["We use MySQL.", "We moved to Postgres."],
        ["We use MySQL for orders.", "We moved from MySQL to PostgreSQL.", "We switched from Postgres to SQLite."],
        ["We use MySQL.", "We use Postgres.", "We use MySQL."],
        ["We decided to use Redis for sessions.", "We decided to use Memcached instead of Redis for sessions."],
        ["Always use npm.", "From now on use pnpm."],
        ["Always squash commits.", "Never squash commits."],
        ["Never squash commits.", "Always squash commits."],
        ["I prefer tabs over spaces.", "I prefer spaces over tabs."],
        ["We use Jenkins for builds.", "We no longer use Jenkins."],
        ["billing-api uses port 3100", "billing-api uses port 3300"],
        ["我们用MySQL。", "我们从MySQL迁移到了Postgres。"],
        ["以后用英文回答。", "以后用中文回答。"],
    ],
)
def test_the_later_statement_wins_in_any_order_of_import(memories, story):
    for number, order in enumerate(permutations(enumerate(story, start=1))):
        for day, text in order:
            tell(memories, text, day, f"project-{number}")
        assert current(memories, f"project-{number}") == story[-1:]
        assert {memory.text for memory in memories.in_view([f"project-{number}"])} == set(story)


@pytest.mark.parametrize(
    "pair",
    [
        ["billing-api uses port 3100", "billing-worker uses port 3200"],
        ["Service A uses port 3100", "Service D uses port 3200"],
        ["Worker 1 uses port 3100", "Worker 2 uses port 3200"],
        ["Note number 17", "Note number 18"],
        ["Never use port 3000.", "Never use port 4000."],
        ["We use Postgres.", "We use SQLite for tests."],
        ["We use MySQL for analytics.", "We moved billing from MySQL to Postgres."],
        ["Always run the tests before a commit.", "Always run the linter before a commit."],
        ["Always run the tests before a commit.", "Never commit."],
        ["Always use pnpm.", "Never use pnpm in the docs folder."],
        ["Always use pnpm.", "Never use npm."],
        ["The gateway calls billing.", "Billing calls the gateway."],
        ["订单服务的端口是3100", "支付服务的端口是3200"],
    ],
)
def test_similar_but_distinct_statements_both_survive(memories, pair):
    for day, text in enumerate(pair):
        tell(memories, text, day)
    assert current(memories) == sorted(pair)


def test_the_user_saying_it_again_reinforces_and_the_assistant_does_not(memories):
    first = tell(memories, "Always use pnpm for installs.", 1).memory
    assert (
        tell(memories, "The project uses pnpm for installs", 2, speaker="assistant", actor="model").action == "ignored"
    )
    assert memories.select() == [first]
    assert tell(memories, "From now on use pnpm for installs", 3).action == "reinforced"
    assert memories.select() == [first._replace(time=3)]
    assert [event.source.said for event in memories.events()] == [1, 3]


def test_the_assistant_cannot_bring_a_superseded_statement_back(memories):
    tell(memories, "We use MySQL.", 1)
    tell(memories, "We moved to Postgres.", 2)
    tell(memories, "The project uses MySQL.", 3, speaker="assistant", actor="model")
    assert current(memories) == ["We moved to Postgres."]


def test_one_project_overrides_a_habit_and_does_not_end_it(memories):
    habit = tell(memories, "I prefer tabs.", 1, scope="user").memory
    tell(memories, "Always use spaces.", 2)
    assert list(memories.overriders(["shop"])) == [habit.id]
    assert (memories.overriders(["blog"]), current(memories, "blog")) == ({}, ["I prefer tabs."])
