import time

import time_machine

from memshare.store import backups, recall_log
from memshare.store.database import Database


def log(database, prompt, days_ago):
    moment = time.time() - days_ago * 86400
    recall_log.add(database, recall_log.LoggedRecall(0, moment, "s", "p", prompt, ["m1"], 40, "recalled", 0.1, {}, []))


def test_a_prompt_leaves_the_backups_when_it_leaves_the_log(home):
    database = Database(home)
    for prompt, days_ago in (("marked walrus", 25), ("expiring okapi", 24), ("recent ibex", 1)):
        log(database, prompt, days_ago)
    recall_log.mark(database, 1, ["m1"], is_unhelpful=True)
    backups.take(home, database)
    [backup] = backups.of(home)
    taken = backup.stat().st_mtime
    with time_machine.travel(time.time() + 10 * 86400):
        recall_log.age_out(database)
        backups.drop_expired_prompts(home, database)
    assert [word in backup.read_bytes() for word in (b"walrus", b"okapi", b"ibex")] == [True, False, True]
    assert (list(home.backups.iterdir()), backup.stat().st_mtime) == ([backup], taken)


def test_an_erased_prompt_keeps_its_cost_and_nothing_else(home):
    database = Database(home)
    log(database, "okapi", 0)
    recall_log.mark(database, 1, ["m1"], is_unhelpful=True)
    recall_log.erase(database, [1], [])
    assert recall_log.costs(database, 0, time.time() + 1) == [(40, 0.1)]
    assert recall_log.select(database) + recall_log.prompts(database, [], "") + recall_log.projects(database) == []
    assert recall_log.marks(database) == []
