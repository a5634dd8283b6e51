import os
from itertools import chain
from pathlib import Path

import click

from memshare import files
from memshare.cli.options import json_option
from memshare.cli.output import say, say_json, say_result, warn
from memshare.cli.progress import ensure_model, run_with_progress
from memshare.display import count
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts import progress
from memshare.hosts.registry import DEFAULT, HOSTS, OTHERS
from memshare.llm import claude as backend
from memshare.server import remote
from memshare.server.api import ingesting, server
from memshare.settings import Settings
from memshare.store import recovery
from memshare.store.database import Database


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@json_option
def ingest(paths: tuple[Path, ...], as_json: bool) -> None:
    """Read transcripts and new commits, and return when they are fully searchable.

    PATHS are files or folders. The default is all the history of each connected agent.
    Reading twice stores nothing twice.
    """
    given = [file for path in paths for file in (_transcripts_in(path) if path.is_dir() else [path])]
    for path in given:
        files.require_utf8(path)
    home = Home.from_environment()
    hosts = [] if paths else [DEFAULT, *(host for host in OTHERS if host.is_connected(home))]
    transcripts = [
        str(files.real(path)) for path in given + [each for host in hosts for each in host.setup(home).history()]
    ]
    backend.record_client(Database(home))
    ensure_model(Settings.current(home).model)
    result = run_with_progress(ingesting.ingest, paths=transcripts, wait=True, folder=os.getcwd())
    for problem in chain(progress.problems(Database(home)), *(host.problems(home) for host in HOSTS.values())):
        warn(problem)
    if as_json:
        say_json(result)
        return
    say(f"Read {count(result['transcripts'], 'transcript')}: {count(result['new_passages'], 'new passage')}.")
    if result["skipped_lines"]:
        say(f"Skipped {count(result['skipped_lines'], 'line')}: damaged, too long, or of an unknown kind.")


def _transcripts_in(folder: Path) -> list[Path]:
    found = folder.rglob("*.jsonl*")
    return sorted(path for path in found if path.suffix == ".jsonl" or any(host.owns(path) for host in OTHERS))


@click.command()
@json_option
def reindex(as_json: bool) -> None:
    """Build the index again from the session files, fetching the model if it is missing."""
    ensure_model(Settings.current(Home.from_environment()).model)
    passages = run_with_progress(ingesting.reindex)
    say_result({"passages": passages}, f"Indexed {count(passages, 'passage')}.", as_json)


@click.command()
def recover() -> None:
    """After memory.db was damaged or lost, go back to its last sound backup.

    What the Markdown files say and what was captured since then are kept.
    """
    home = Home.from_environment()
    server.stop(home)
    remote.call(remote.ping)  # A new server sets a damaged file aside, and brings the Markdown files up to date.
    offered = recovery.restorable_backups(home, database := Database(home))
    database.close()
    if not (backup := next((path for path in offered if not recovery.is_damaged(path)), None)):
        raise MemshareError(f"There is nothing to recover: {home.backups} has no sound backup of an earlier memory.db.")
    with server.stopped(home):
        recovery.restore(home, backup)
    run_with_progress(ingesting.catch_up_with_backup)
    say(f"Went back to {backup}, and kept what the Markdown files say.")
    for path in recovery.set_aside(home):
        say(f"{path} is left for you to delete.")
