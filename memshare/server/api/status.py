"""Report what is stored and what is waiting. This reads the files, so it works whatever state the server is in."""

import math
import sqlite3
import time
from contextlib import suppress
from typing import Any, TypedDict

from memshare import __version__
from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.distill.queue import LLM, RECENT_DAYS, RULES
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts import progress
from memshare.hosts.registry import OTHERS
from memshare.index.embedding import cache
from memshare.llm import spend
from memshare.memories import unread
from memshare.privacy.policy import Policy
from memshare.server import remote
from memshare.server.api import server, usage
from memshare.server.api.context import Context
from memshare.settings import Settings
from memshare.store import cursors, distill_queue, llm_calls, markdown_files, recall_log, recovery, sessions
from memshare.store.database import FAILURE, LAST_SYNC, SYNC_FAILURE, Database
from memshare.store.memories import Memories
from memshare.sync import address


class Distilling(TypedDict):
    llm: str
    waiting: int
    calls_today: int
    chars_today: int
    daily_calls: int
    daily_chars: int
    choices_today: int
    daily_choices: int
    failure: str | None
    withheld: list[spend.WithheldCount]


class Syncing(TypedDict):
    hub: str
    last: str | None
    machines: int | None
    waiting: list[str]
    failure: object


class Status(TypedDict):
    version: str
    home: str
    paused: bool
    failure: object
    passages: int
    memories: int
    sessions: int
    projects: int
    skipped_lines: int
    pending: dict[str, int]
    last_day: dict[str, int]
    last_30_days: usage.Usage
    distill: Distilling
    model: dict[str, Any]
    sync: Syncing | None
    server: dict[str, int] | None


class Report(TypedDict):
    status: Status
    hosts: dict[str, tuple[dict[str, Any], list[str]] | None]
    problems: list[str]


@operation
def report_status(context: Context) -> Report:
    return report(context.state.home, context.settings)


@operation
def list_file_problems(context: Context) -> list[str]:
    return file_problems(context.state.home, context.state.database)


def report(home: Home, settings: Settings | None = None) -> Report:
    hosts = {host.name: host.status(home) if host.is_connected(home) else None for host in OTHERS}
    return {"status": gather(home, settings), "hosts": hosts, "problems": file_problems(home, Database(home))}


def from_files() -> Report:
    """Report without a server, unless one is needed to read edits in the Markdown files."""
    home = Home.from_environment()
    if unread.versions(home) != markdown_files.versions(Database(home)):
        with suppress(MemshareError):
            remote.call(remote.ping)
    return report(home)


def file_problems(home: Home, database: Database) -> list[str]:
    """Return what the user must know of memory.db and of the files that they edit."""
    return list(filter(None, [recovery.notice(home, database), *unread.problems(home, database)]))


def gather(home: Home, settings: Settings | None = None) -> Status:
    database, settings, pid = Database(home), settings or Settings.current(home), server.running_pid(home)
    is_ready = cache.is_prepared(settings.model)
    projects, unembedded, catalog = {}, 0, usage.open_catalog(home)
    with suppress(sqlite3.DatabaseError):  # The server rebuilds a damaged index.
        if catalog:
            projects, unembedded = catalog.projects(), catalog.count_unembedded()
    prompts = recall_log.costs(database, time.time() - 86400, math.inf)
    unread = progress.count_waiting(home, database)
    return {
        "version": __version__,
        "home": str(home.root),
        "paused": Policy(home, database).is_paused,
        "failure": database.get(FAILURE),
        "passages": sum(projects.values()),
        "memories": Memories(database).count_active(),
        "sessions": sessions.count(database),
        "projects": len(projects),
        "skipped_lines": cursors.count_skipped_lines(database),
        "pending": {"transcripts": unread, "passages": unembedded if is_ready else 0},
        "last_day": {"prompts": len(prompts), "recalled": sum(characters > 0 for characters, _ in prompts)},
        "last_30_days": usage.since(database, catalog, usage.last_days()[0]),
        "distill": _distilling(database, settings),
        "model": {"name": settings.model, "ready": is_ready},
        "sync": syncing(home, database),
        "server": {"pid": pid} if pid else None,
    }


def syncing(home: Home, database: Database) -> Syncing | None:
    if not (hub := address.read(home)):
        return None
    last = database.get_json(LAST_SYNC, {})
    return {
        "hub": hub.uri,
        "last": iso_time(last["time"]) if last else None,
        "machines": last.get("machines"),
        "waiting": last.get("waiting", []),
        "failure": database.get(SYNC_FAILURE),
    }


def _distilling(database: Database, settings: Settings) -> Distilling:
    is_on, spent = settings.llm != "none", spend.today(database)
    withheld = spend.withheld(database) if is_on else {}
    # With `auto`, text that the rules have read waits for an LLM only if one has answered before.
    if is_on and (settings.llm != "auto" or llm_calls.has_login_answered(database)):
        waiting = _waiting(database, LLM, time.time() - RECENT_DAYS * 86400) - withheld.keys()
    else:
        waiting = _waiting(database, RULES, 0)
    return {
        "llm": settings.llm,
        "waiting": len(waiting),
        "calls_today": spent.calls,
        "chars_today": spent.characters,
        "daily_calls": settings.daily_calls,
        "daily_chars": settings.daily_chars,
        "choices_today": spend.today(database, spend.CHOOSING).calls,
        "daily_choices": settings.daily_choices,
        "failure": spend.failure(database) if is_on else None,
        "withheld": spend.withheld_by_reason(withheld),
    }


def _waiting(database: Database, reader: int, since: float) -> set[str]:
    waiting = distill_queue.waiting(database, reader, since)
    return {*distill_queue.unlisted(database), *(work.session for work in waiting)}
