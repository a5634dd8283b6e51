"""What the agent is told when a command fails, and when a prompt names another project."""

import pytest

from tests.support.stories import MISSING, refunds, stumble
from tests.support.work import Session, context_of, hint

RED = "FAILED tests/test_cart.py::test_total - assert 3 == 4\n1 failed, 20 passed in 0.4s"
TOP = " (at the project's top)"


def test_a_known_failure_gets_what_worked_once_in_each_context(dev):
    stumble(dev)
    assert f"`uv run pytest -q`{TOP} worked instead" in (told := hint(dev, "pytest -q", MISSING, "today"))
    assert "ModuleNotFoundError" not in told
    assert hint(dev, "pytest -q", MISSING, "today") == ""
    assert "uv run pytest" in hint(dev, "pytest tests/test_cart.py", MISSING, "today", agent_id="helper")
    dev.briefing("shop", "today", "compact")
    assert "uv run pytest" in hint(dev, "pytest -q", MISSING, "today")


def test_a_new_failure_an_interruption_and_another_project_get_nothing(dev):
    stumble(dev)
    assert hint(dev, "pytest -q", "ModuleNotFoundError: No module named 'yaml'") == ""
    assert hint(dev, "pytest -q", MISSING, is_interrupt=True) == ""
    assert hint(dev, "pytest -q", MISSING, project="blog") == ""


def test_a_step_that_made_the_same_command_work_is_named(dev):
    refused = "psycopg.OperationalError: connection to port {} refused"
    with Session(dev) as session:
        session.turn("Migrate the database.")
        session.run("make migrate", refused.format(5432))
        session.run("docker compose up -d db")
        session.run("make migrate")
    assert "it worked after `docker compose up -d db`" in hint(dev, "make migrate", refused.format(5433))


@pytest.mark.parametrize("then", ["edit", "fewer tests", "fluke", "something else"])
def test_what_followed_a_red_test_is_no_fix(dev, then):
    with Session(dev) as session:
        session.turn("Fix the total.")
        session.run("pytest -q", RED)
        if then == "edit":
            session.edit("cart.py")
        session.run({"fewer tests": "pytest -q -k tax", "something else": "ruff check"}.get(then, "pytest -q"))
    assert hint(dev, "pytest -q", RED) == ""


def test_a_fix_of_one_commands_arguments_is_not_offered_for_another(dev):
    ignored = "fatal: the paths are ignored by one of your .gitignore files"
    with Session(dev) as session:
        session.turn("Stage it.")
        session.run("git add cart.py dist/app.css", ignored)
        session.run("git add cart.py")
    assert f"`git add cart.py`{TOP} worked" in hint(dev, "git add cart.py dist/app.css", ignored)
    assert hint(dev, "git add tax.py dist/app.css", ignored) == ""


def test_a_fix_is_still_offered_after_it_ran_and_was_red(dev):
    stumble(dev, days_ago=2)
    with Session(dev) as session:
        session.turn("Run the tests.")
        session.run("uv run pytest -q", "[parser] Warning: could not read the sample\n✗ total is 3")
    assert "uv run pytest -q" in hint(dev, "pytest -q", MISSING)


def test_a_fix_that_has_stopped_working_is_not_offered(dev):
    stumble(dev, days_ago=2)
    with Session(dev) as session:
        session.turn("Run the tests.")
        session.run("uv run pytest -q 2>&1", "uv: command not found")
    assert hint(dev, "pytest -q", MISSING) == ""


def test_a_recurring_mistake_is_in_the_briefing_and_told_to_subagents(dev):
    line = f"`pytest -q`{TOP} failed with an error that 3 sessions have met"
    for days in (93, 92, 91):
        assert line not in dev.briefing("shop")
        stumble(dev, days_ago=days)
    assert line in dev.briefing("shop")
    assert line in context_of(dev.hook("subagent", "shop", None, agent_id="helper"))


def test_a_command_that_worked_in_another_folder_proves_no_remedy(dev):
    with Session(dev) as session:
        session.turn("Build it.")
        session.run("npm run build", missing := "npm error: Could not read package.json")
        session.run("npm cache clean --force")
        session.folder += "/web"
        session.run("npm run build")
    assert hint(dev, "npm run build", missing) == ""


@pytest.mark.parametrize(
    ("prompt", "is_meant"),
    [("Where did we leave off in billing?", True), ("billing 那边做到哪了？", True), ("Fix the billing page.", False)],
)
def test_a_prompt_about_another_project_gets_the_way_to_it_and_none_of_its_words(dev, prompt, is_meant):
    refunds(dev)
    dev.converse("billing", "Move the invoices to the new tax tables.", "They use the new tables now.")
    told = dev.recall("shop", prompt)
    assert ["search_all_projects" in told, "tax tables" in told, "refund" in told] == [is_meant, False, False]
