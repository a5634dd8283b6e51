"""Judge times that a wrong clock may have given. One that lies ahead says nothing of when a thing happened."""

import time

SLACK_SECONDS = 60  # Clocks that are right still differ a little.


def horizon() -> float:
    """Return the latest time that can be believed."""
    return time.time() + SLACK_SECONDS


def is_ahead(moment: float) -> bool:
    return moment > horizon()


def order(moment: float) -> tuple[bool, float]:
    """Return a sort key, oldest first. What is dated ahead goes first, or nothing said today could follow it."""
    return not is_ahead(moment), moment
