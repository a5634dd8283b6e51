import sqlite3
from contextlib import suppress
from typing import Any

import click

from memshare import __version__, settings
from memshare.capture import ledger
from memshare.capture.transcripts import Transcripts
from memshare.cli.output import count, json_option, say, say_json
from memshare.home import Home
from memshare.server import client
from memshare.store import models
from memshare.store.catalog import Catalog
from memshare.store.database import FAILURE, Database


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what is stored, and what is still being read."""
    report = gather(Home.from_environment())
    if as_json:
        say_json(report)
        return
    pending, recalls = report["pending"], report["last_day"]
    waiting = f"{count(pending['transcripts'], 'transcript')} to read, {count(pending['passages'], 'passage')} to embed"
    rows = {
        "state": "paused" if report["paused"] else report["failure"] or "on",
        "stored": f"{count(report['passages'], 'passage')} from {count(report['sessions'], 'session')} "
        f"in {count(report['projects'], 'project')}",
        "pending": waiting if any(pending.values()) else "nothing",
        "last day": f"recalled for {recalls['recalled']:,} of {count(recalls['prompts'], 'prompt')}",
        "model": report["model"]["name"] + ("" if report["model"]["ready"] else " (recall goes by keyword)"),
        "server": f"running, pid {report['server']['pid']}"
        if report["server"]
        else "not running; the next prompt starts it",
        "data": report["home"],
    }
    for name, value in rows.items():
        say(f"{name:9} {value}")


def gather(home: Home) -> dict[str, Any]:
    """Read from the files, so that it works whatever state the server is in."""
    database = Database(home)
    transcripts = Transcripts(home, database)
    model = settings.current(home).model
    is_ready = models.is_prepared(model)
    projects, unembedded = {}, 0
    with suppress(sqlite3.DatabaseError):  # The server rebuilds a damaged index.
        if home.index.exists():
            catalog = Catalog(home.index)
            projects, unembedded = catalog.projects(), catalog.count_unembedded()
    [(prompts, recalled)] = database.run(
        "SELECT count(*), total(characters > 0) FROM recalls WHERE time > strftime('%s', 'now') - 86400"
    )
    pid = client.running_pid(home)
    return {
        "version": __version__,
        "home": str(home.root),
        "paused": ledger.read(home.forgotten).paused_since is not None,
        "failure": database.get(FAILURE),
        "passages": sum(projects.values()),
        "memories": 0,
        "sessions": database.value("SELECT count(*) FROM sessions"),
        "projects": len(projects),
        "skipped_lines": int(database.value("SELECT total(skipped_lines) FROM transcripts")),
        "pending": {
            "transcripts": sum(map(transcripts.has_unread, transcripts.registered())),
            "passages": unembedded if is_ready else 0,
        },
        "last_day": {"prompts": prompts, "recalled": int(recalled)},
        "model": {"name": model, "ready": is_ready},
        "server": {"pid": pid} if pid else None,
    }
