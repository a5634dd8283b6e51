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
        ["The database is MySQL.", "The database is Postgres.", "The database is SQLite."],
        ["billing-api uses port 3100", "billing-api uses port 3300", "billing-api uses port 3100"],
        ["以后用英文回答。", "以后用中文回答。"],
    ],
)
def test_the_later_statement_wins_in_any_order_of_import(memories, story):
    for number, order in enumerate(permutations(enumerate(story, start=1))):
        for day, text in order:
            tell(memories, text, day, f"project-{number}")
        assert current(memories, f"project-{number}") == story[-1:]
        assert {memory.text for memory in memories.in_view([f"project-{number}"])} == set(story)


def test_a_statement_that_only_shares_words_with_another_leaves_it_in_place(memories):
    texts = ["Never commit the signing key.", "The signing key was rotated.", "不要打印令牌", "令牌已经过期了"]
    for day, text in enumerate(texts):
        tell(memories, text, day, actor="user")
    assert current(memories) == sorted(texts)


def test_the_user_saying_it_again_reinforces_and_the_assistant_does_not(memories):
    first = tell(memories, "Always use pnpm for installs.", 1).memory
    assert tell(memories, "Use pnpm for installs", 2, speaker="assistant", actor="model").action == "ignored"
    assert memories.select() == [first]
    assert tell(memories, "From now on use pnpm for installs", 3).action == "reinforced"
    assert memories.select() == [first._replace(time=3)]
    assert [event.source.said for event in memories.events()] == [1, 3]


def test_the_assistant_cannot_bring_a_superseded_statement_back(memories):
    tell(memories, "The database is MySQL.", 1)
    tell(memories, "The database is Postgres.", 2)
    tell(memories, "The database is MySQL.", 3, speaker="assistant", actor="model")
    assert current(memories) == ["The database is Postgres."]


def test_one_project_overrides_a_habit_and_does_not_end_it(memories):
    habit = tell(memories, "Indent with 4 spaces.", 1, scope="user").memory
    tell(memories, "Indent with 2 spaces.", 2)
    assert list(memories.overriders(["shop"])) == [habit.id]
    assert (memories.overriders(["blog"]), current(memories, "blog")) == ({}, [habit.text])


def test_a_new_habit_leaves_a_projects_own_value_in_place(memories):
    tell(memories, "Indent with 2 spaces.", 1)
    tell(memories, "Indent with 4 spaces.", 2, scope="user")
    assert current(memories) == ["Indent with 2 spaces.", "Indent with 4 spaces."]


def test_remember_names_a_similar_memory_that_it_left_current(dev):
    dev.remember(old := "Invoices are sent by the billing worker each night.")
    dev.remember("Prices are kept in cents.")
    result = dev.call("remember", text="Invoices are sent by hand.", folder=dev.shop)
    assert [memory["text"] for memory in result["similar"]] == [old]
