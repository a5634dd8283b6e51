"""The one thread that writes. It runs queued tasks and, between them, the short steps of maintenance."""

import logging
import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from memshare.errors import MemshareError
from memshare.server.api.state import State
from memshare.server.maintenance import Maintenance
from memshare.store.database import FAILURE

T = TypeVar("T")

STUCK_SECONDS = 300
# Prompts and commands take in edits themselves, and hooks wake the writer. Polling finds what nothing announces. It is
# quick for a while after a task or some work, since a transcript can lag its hook.
_POLL_SECONDS, _SLOW_POLL_SECONDS, _ALERT_SECONDS = 0.5, 5, 15
_RETRY_SECONDS = 5

_log = logging.getLogger(__name__)


class WriterThread:
    """See hosts.base.Writer for what its methods do."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._maintenance = Maintenance(state)
        self.readers = self._maintenance.readers
        self.catch_up = self._maintenance.catch_up
        self.is_idle = False
        self._tasks: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._last_step = self._last_busy = time.monotonic()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._state.database.put(FAILURE, None)
        self._thread.start()

    def stop(self, timeout: float) -> None:
        self._stopping = True
        self.submit(lambda: None)
        self._thread.join(timeout)

    def write(self, function: Callable[[], T], is_one_of_many: bool = False) -> T:
        def between_syncs() -> T:
            self._maintenance.notice_changes()
            result = function()
            self._maintenance.sync_memories(may_lag=is_one_of_many)
            return result

        return self._enqueue(between_syncs).result()

    def submit(self, function: Callable[[], object]) -> Future[Any]:
        future = self._enqueue(function)
        future.add_done_callback(_log_failure)
        return future

    def pending(self) -> dict[str, int]:
        if failure := self._state.database.get(FAILURE):
            raise MemshareError(f"{failure} Nothing is lost; memshare tries again by itself.")
        # A command asks this several times a second. Only the last answer has to count the user's edits.
        waiting = self._enqueue(self._maintenance.pending).result()
        return waiting if any(waiting.values()) else self.write(self._maintenance.pending)

    def take_in_edits(self, timeout: float) -> None:
        if self._maintenance.is_behind():
            wait([self.submit(self._maintenance.take_in_edits)], timeout)

    def read_commits(self, seconds: float) -> None:
        wait([self.submit(lambda: self._maintenance.read_commits(seconds / 2))], seconds)

    def rebuild_index(self) -> None:
        self._enqueue(self._maintenance.indexer.rebuild).result()

    def stuck_notice(self) -> str:
        seconds = time.monotonic() - self._last_step
        if seconds <= STUCK_SECONDS:
            return ""
        # A library that hangs, or a file on a dead network drive, raises no error.
        advice = "If that does not end, run `memshare server stop`; nothing is lost."
        return f"The server has spent {seconds // 60:.0f} minutes on one step. {advice}"

    def _enqueue(self, function: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._tasks.put((function, future))
        return future

    def _run(self) -> None:
        pause, has_failed = 0.0, False
        while not self._stopping:
            self._run_tasks(pause)
            try:
                self.is_idle = not self._stopping and not self._maintenance.step()
                pause = self._pause()
                if has_failed:
                    self._state.database.put(FAILURE, None)
                    has_failed = False
            except Exception as error:  # A full disk, say. The cursors have not moved, so nothing is lost.
                if not has_failed:
                    _log.exception("Background work failed")
                self._record_failure(error)
                self.is_idle, has_failed, pause = True, True, _RETRY_SECONDS

    def _pause(self) -> float:
        if not self.is_idle:
            self._last_busy = time.monotonic()
            return 0
        return _POLL_SECONDS if time.monotonic() < self._last_busy + _ALERT_SECONDS else _SLOW_POLL_SECONDS

    def _run_tasks(self, pause: float) -> None:
        for number in range(100):
            self._last_step = time.monotonic()
            try:
                task, future = self._tasks.get(timeout=0 if number else pause)
            except queue.Empty:
                return
            self._last_step = self._last_busy = time.monotonic()
            try:
                future.set_result(task())
            except Exception as error:
                future.set_exception(error)

    def _record_failure(self, error: Exception) -> None:
        self._maintenance.needs_recovery = True
        self._state.record_error(error)
        cause = str(error) if isinstance(error, MemshareError) else f"Capture failed: {type(error).__name__}: {error}."
        try:
            self._state.database.put(FAILURE, " ".join(cause.split())[:400])
        except (sqlite3.Error, OSError):
            _log.warning("The failure could not be recorded")


def _log_failure(future: Future[Any]) -> None:
    if error := future.exception():
        _log.error("A background task failed", exc_info=error)
