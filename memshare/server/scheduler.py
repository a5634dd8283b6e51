"""The work that the server does by itself, and when.

Each job has a thread, since a language model or a hub can take minutes. A job that was missed runs at the next start.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from memshare.errors import Cancelled, MemshareError
from memshare.llm import spend
from memshare.server.api import distilling, dreaming, syncing
from memshare.server.api.context import Context
from memshare.server.api.state import State
from memshare.server.writer import WriterThread
from memshare.store import backups
from memshare.store.database import DREAM_FAILURE, LAST_DISTILLED, SYNC_FAILURE

_HOUR = 3600
_RETRY_SECONDS = 5
_AFTER_SESSION_SECONDS = 3  # The transcript's last lines can lag the hook.
_SYNC_SOONER_SECONDS = 300  # After a change or a failure. A laptop may be shut long before the hour is over.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    name: str
    is_due: Callable[[], bool]
    run: Callable[[Context], object]
    record_failure: Callable[[str], None] = lambda _cause: None  # For `doctor`. Every failure is in the log.
    rest_seconds: float = 0  # After a run.


class Scheduler:
    def __init__(self, state: State, writer: WriterThread) -> None:
        self._state, self._writer, database = state, writer, state.database
        if database.get(LAST_DISTILLED) is None:
            database.put(LAST_DISTILLED, time.time())
        self._failed: set[str] = set()
        self._jobs = [
            Job("Distillation", self._is_distilling_due, _distill, partial(spend.record_failure, database, "")),
            Job("Dreaming", self._is_quiet, dreaming.dream_if_due, partial(database.put, DREAM_FAILURE), 30),
            Job("The backup", self._is_quiet, _back_up, rest_seconds=600),
            Job("Sync", self._is_sync_due, syncing.sync_with_saved_hub, partial(database.put, SYNC_FAILURE)),
            Job("Publishing", lambda: True, Context.publish_changes),
        ]

    def start(self) -> None:
        for job in self._jobs:
            threading.Thread(target=self._keep_schedule, args=[job], daemon=True).start()

    @property
    def is_idle(self) -> bool:
        return self._is_quiet() and not any(lock.locked() for lock in self._state.running.values())

    def _keep_schedule(self, job: Job) -> None:
        while True:
            time.sleep(1)
            try:
                if job.is_due():
                    job.run(Context(self._state, self._writer, self._state.policy(None)))
                    self._failed.discard(job.name)
                    time.sleep(job.rest_seconds)
            except Cancelled:
                pass
            except Exception as error:
                self._record_failure(job, error)

    def _record_failure(self, job: Job, error: Exception) -> None:
        if job.name not in self._failed:
            _log.exception("%s failed", job.name)
        self._failed.add(job.name)
        unexpected = f"{job.name} failed with {type(error).__name__}. See {self._state.home.log}."
        with suppress(Exception):  # The cause may be that nothing can be written.
            job.record_failure(str(error) if isinstance(error, MemshareError) else unexpected)
        time.sleep(_RETRY_SECONDS)

    def _is_distilling_due(self) -> bool:
        marker = self._state.home.session_ended
        with suppress(FileNotFoundError):
            if abs(time.time() - marker.stat().st_mtime) > _AFTER_SESSION_SECONDS:
                self._state.database.put(LAST_DISTILLED, 0.0)
                marker.unlink()
        return self._has_hour_passed() and self._writer.is_idle

    def _has_hour_passed(self) -> bool:
        last = self._state.database.get(LAST_DISTILLED)
        return not isinstance(last, float) or abs(time.time() - last) > _HOUR

    def _is_quiet(self) -> bool:
        """Return whether all conversation is read and distilled. After a missed night, that precedes the dream."""
        if not self._writer.is_idle or self._state.running["distill"].locked():
            return False
        is_distilling_due = self._state.home.session_ended.exists() or self._has_hour_passed()
        return "Distillation" in self._failed or not is_distilling_due

    def _is_sync_due(self) -> bool:
        if not self._state.home.hub.exists():
            return False
        last, version = self._state.last_sync
        waited = abs(time.time() - last)
        return waited > _HOUR or (waited > _SYNC_SOONER_SECONDS and version != syncing.version(self._state))


def _distill(context: Context) -> None:
    if context.can_run_jobs:
        distilling.run(context)
        context.publish({})
    else:
        context.state.database.put(LAST_DISTILLED, time.time())


def _back_up(context: Context) -> None:
    home, database = context.state.home, context.state.database
    if backups.is_due(home, database):
        context.writer.write(lambda: backups.take(home, database))
