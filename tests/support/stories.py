"""Sessions that the tests of the record of work share."""

from tests.support.work import Session

GOAL = "Add partial refunds to the payments API."
CONCLUSION = "The refund endpoint now accepts an amount, and rejects one above the captured total."
OPEN = "The ledger export still needs a refund column"
MISSING = "ModuleNotFoundError: No module named 'shop'"


def refunds(dev, **options):
    with Session(dev, "refunds", **options) as session:
        session.turn(GOAL)
        session.edit("payments/refunds.py")
        session.tasks(**{"Accept a refund amount": "completed"})
        session.run("gh pr create --fill", output="https://github.com/acme/shop/pull/41\n")
        session.reply(f"{CONCLUSION}\n\nNext steps:\n- {OPEN}.\n- Document the webhook payload.")
    return session


def search_box(dev, **options):
    with Session(dev, "search-box", **options) as session:
        session.turn("Debounce the search box.")
        session.edit("web/search.ts")
        session.reply("The search box now waits 200 ms after the last key before it asks the server for results.")
    return session


def stumble(dev, **options):
    with Session(dev, **options) as session:
        session.turn("Run the tests.")
        session.run("pytest -q", MISSING)
        session.run("cat pyproject.toml")
        session.run("uv run pytest -q", output="21 passed")
        session.reply("All 21 tests pass.")
    return session
