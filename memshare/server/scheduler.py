"""The work that the server does by itself, and when. A job that was missed runs at the next start."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from memshare.errors import Cancelled, MemshareError
from memshare.llm import spend
from memshare.server.api import distilling, dreaming, syncing
from memshare.server.api.context import Context
from memshare.server.api.state import State
from memshare.server.writer import WriterThread
from memshare.store import backups, recall_log
from memshare.store.database import DREAM_FAILURE, LAST_DISTILLED, SYNC_FAILURE

_HOUR = 3600
_RETRY_SECONDS = 5
_AFTER_SESSION_SECONDS = 3  # The transcript's last lines can lag the hook.

_log = logging.getLogger(__name__)


@dataclass
class Job:
    name: str
    is_due: Callable[[], bool]
    run: Callable[[Context], object]
    record_failure: Callable[[str], None] = lambda _cause: None  # For `doctor`. Every failure is in the log.
    rest_seconds: float = 0  # After a run.
    not_before: float = 0  # By the monotonic clock. Infinite while the job runs.
    has_failed: bool = False


class Scheduler:
    """Asks each job once a second whether it is due. Jobs run side by side, since a model or a hub can take minutes."""

    def __init__(self, state: State, writer: WriterThread) -> None:
        self._state, self._writer, database = state, writer, state.database
        if database.get(LAST_DISTILLED) is None:
            database.put(LAST_DISTILLED, time.time())
        record_distilling_failure = partial(spend.record_failure, database)
        self._distilling = Job("Distillation", self._is_distilling_due, _distill, record_distilling_failure)
        self._jobs = [
            self._distilling,
            Job("Dreaming", self._is_quiet, dreaming.dream_if_due, partial(database.put, DREAM_FAILURE), 30),
            Job("The backup", self._is_quiet, _back_up, rest_seconds=600),
            Job("Expiry", lambda: writer.is_idle, _expire, rest_seconds=6 * _HOUR),
            Job(
                "Sync", partial(syncing.is_due, state), syncing.sync_with_saved_hub, partial(database.put, SYNC_FAILURE)
            ),
            Job("Publishing", lambda: True, Context.publish_changes),
        ]
        self._workers = ThreadPoolExecutor(len(self._jobs))

    def start(self) -> None:
        threading.Thread(target=self._keep_schedule, daemon=True).start()

    @property
    def is_idle(self) -> bool:
        return self._is_quiet() and not any(lock.locked() for lock in self._state.running.values())

    def _keep_schedule(self) -> None:
        while True:
            time.sleep(1)
            for job in self._jobs:
                with self._surviving_failure(job):
                    if time.monotonic() >= job.not_before and job.is_due():
                        job.not_before = math.inf
                        self._workers.submit(self._run, job)

    def _run(self, job: Job) -> None:
        with self._surviving_failure(job):
            with suppress(Cancelled):
                job.run(Context(self._state, self._writer, self._state.policy(None)))
            job.has_failed, job.not_before = False, time.monotonic() + job.rest_seconds

    @contextmanager
    def _surviving_failure(self, job: Job) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not job.has_failed:
                _log.exception("%s failed", job.name)
            unexpected = f"{job.name} failed with {type(error).__name__}. See {self._state.home.log}."
            with suppress(Exception):  # The cause may be that nothing can be written.
                job.record_failure(str(error) if isinstance(error, MemshareError) else unexpected)
            job.has_failed, job.not_before = True, time.monotonic() + _RETRY_SECONDS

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
        return self._distilling.has_failed or not (self._state.home.session_ended.exists() or self._has_hour_passed())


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


def _expire(context: Context) -> None:
    home, database = context.state.home, context.state.database
    context.writer.write(lambda: recall_log.age_out(database))
    context.writer.write(lambda: backups.drop_expired_prompts(home, database))
