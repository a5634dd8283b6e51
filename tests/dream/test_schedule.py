import pytest

from memshare import settings
from memshare.errors import MemshareError
from memshare.privacy import ledger
from memshare.server.api.dreaming import job_of
from memshare.store import dreams


@pytest.fixture
def after(mind):
    """Let time pass after some sessions, and return the phases that the server then runs."""

    def after(sessions=5, **span):
        for _ in range(sessions):
            mind.converse("shop", "Let us look at the basket.")
        mind.wait(**span)
        before = dreams.last(mind.state.database)
        mind.dream_if_due()
        return last.phases if (last := dreams.last(mind.state.database)) != before else ""

    mind.dream_if_due()
    return after


def test_it_dreams_at_three_each_night_that_had_five_sessions(mind, after):
    assert after(hours=14, minutes=59) == ""
    assert after(0, minutes=2) == "light rem deep"
    assert after(hours=23, minutes=59, seconds=10) == "light rem deep"
    assert after(4, hours=24) == ""
    assert after(1, hours=12) == ""
    assert after(0, hours=12) == "light rem deep"


def test_a_missed_night_is_made_up_once_24_hours_have_passed(after):
    assert after(hours=21) == "light rem deep"
    assert after(hours=23) == ""
    assert after(0, hours=1) == "light rem deep"
    assert after(hours=1) == ""


def test_a_phase_can_have_its_own_schedule(mind, after):
    mind.configure(light_schedule="0 */6 * * *")
    assert [after(hours=6) for _ in range(3)] == ["light", "light", "light rem deep"]
    assert mind.call("dream_status")["schedule"]["light"]["cron"] == "0 */6 * * *"


def test_nothing_runs_by_itself_while_off_or_paused(mind, after):
    mind.call("switch_dreaming", on=False)
    assert after(days=1) == ""
    mind.call("switch_dreaming", on=True)
    ledger.pause(mind.home.forgotten)
    assert after(0, days=1) == ""
    ledger.resume(mind.home.forgotten)
    assert after(0, hours=1) == "light rem deep"


def test_force_skips_the_gates_but_not_the_lock(mind):
    assert "0 of 5 new sessions" in mind.dream(force=False)["obstacle"]
    assert mind.dream()["outcome"] == "quiet"
    assert "0 of 24 hours" in mind.dream(force=False)["obstacle"]
    with job_of(mind.scheduled()), pytest.raises(MemshareError, match="is running"):
        mind.dream()


@pytest.mark.parametrize(
    ("key", "value"),
    [("dream_schedule", "nightly"), ("dream_schedule", ""), ("rem_schedule", "0 3 30 2 *"), ("promote_score", "nan")],
)
def test_a_bad_setting_is_named(key, value):
    with pytest.raises(MemshareError, match=key):
        settings.parse(key, value, "the command")
