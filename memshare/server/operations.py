"""What commands ask of the server. Each operation takes and returns plain JSON values."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from memshare.capture import forget, projects, session_files
from memshare.capture.session_files import iso_time
from memshare.recall.rank import Ranked
from memshare.recall.recall import Recaller
from memshare.server.state import State
from memshare.server.worker import Worker
from memshare.settings import Settings
from memshare.store.catalog import Passage

Json = dict[str, Any]

_SURROUNDING_MESSAGES = 2


class Operations:
    NAMES = ("ping", "check_model", "search", "show", "forget", "ingest", "reindex")

    def __init__(self, state: State, worker: Worker, settings: Settings, report: Callable[[Json], None]) -> None:
        self._state = state
        self._worker = worker
        self._settings = settings
        self._report = report

    def ping(self) -> Json:
        return {"pid": os.getpid()}

    def check_model(self) -> bool:
        self._worker.submit(self._state.loader.notice_prepared_model).result()
        self._state.loader.is_settled.wait()
        return self._state.loader.model is not None

    def search(self, query: str, folder: str, all_projects: bool, limit: int, explain: bool) -> list[Json]:
        state = self._state
        ids = list(state.index.catalog.projects()) if all_projects else projects.resolve(state.database, folder).ids
        recaller = Recaller(state.index, state.model, ids)
        with state.foreground.answering():
            if not explain:
                return [self._result(ranked) for ranked in recaller.search(query, limit)]
            recall = recaller.recall(query, self._settings.max_chars)
            ranking = recall.ranking[:limit] or recaller.search(query, limit)
        verdict = recall.verdict
        gate = {"outcome": recall.outcome, "score": verdict and verdict.score, "signals": verdict and verdict.signals}
        default = "ranked too low" if verdict and verdict.is_open else recall.outcome
        return [
            {
                **self._result(ranked),
                "signals": ranked.signals,
                "injected": ranked.candidate.passage.id in recall.packing.injected,
                "reason": recall.packing.reasons.get(ranked.candidate.passage.id, default),
                "gate": gate,
            }
            for ranked in ranking
        ]

    def show(self, id: str) -> Json:
        passage = self._state.index.catalog.find(id)
        agent = self._state.database.value("SELECT agent FROM sessions WHERE id = ?", passage.session)
        entries = [line.entry for line in session_files.read(self._state.home.session_file(agent, passage.session))]
        entries = [entry for entry in entries if entry.text.strip()]
        at = next(number for number, entry in enumerate(entries) if entry.id == passage.message)
        prompts = [number for number, entry in enumerate(entries) if entry.kind == "user"]
        turn = entries[
            max([0, *(n for n in prompts if n <= at)]) : min([len(entries), *(n for n in prompts if n > at)])
        ]
        before, after = ([e for e in part if e.kind != "edit"] for part in (entries[:at], entries[at:]))
        return {
            **self._describe(passage),
            "agent": agent,
            "branch": entries[at].branch,
            "files": list(dict.fromkeys(entry.text for entry in turn if entry.kind == "edit")),
            "conversation": [
                {"speaker": entry.kind, "time": iso_time(entry.time), "text": entry.text}
                for entry in before[-_SURROUNDING_MESSAGES:] + after[: _SURROUNDING_MESSAGES + 1]
            ],
        }

    def forget(self, how: str, values: list[str], preview: bool) -> Json:
        state = self._state

        def run() -> Json:
            while self._worker.catch_up_live():
                pass
            if how == "ids":
                erasure = forget.of_passages(state.home, [state.index.catalog.find(value) for value in values])
            elif how == "session":
                erasure = forget.of_session(state.home, state.database, values[0])
            elif how == "matching":
                erasure = forget.of_matches(state.home, values[1], projects.resolve(state.database, values[0]).ids)
            else:
                erasure = forget.of_project(state.home, projects.resolve(state.database, values[0]).ids)
            if not preview:
                forget.carry_out(erasure, state.home, state.database, state.index)
            return {"count": len(erasure.texts), "examples": erasure.texts[:10] if preview else []}

        return self._worker.submit(run).result()

    def ingest(self, paths: list[str], wait: bool) -> Json:
        before = self._totals()

        def enqueue() -> None:
            self._worker.transcripts.register([Path(path) for path in paths])
            self._worker.watch.sweep_soon()

        self._worker.submit(enqueue).result()
        if wait:
            self._wait_until_searchable()
        after = self._totals()
        return {
            "transcripts": len(paths),
            "passages": after["passages"],
            "new_passages": after["passages"] - before["passages"],
            "skipped_lines": after["skipped_lines"] - before["skipped_lines"],
        }

    def reindex(self) -> Json:
        self._worker.submit(self._worker.rebuild_index).result()
        self._wait_until_searchable()
        return {"passages": self._totals()["passages"]}

    def _wait_until_searchable(self) -> None:
        while any((pending := self._worker.submit(self._worker.pending).result()).values()):
            self._report(pending)
            time.sleep(0.2)

    def _totals(self) -> dict[str, int]:
        return {
            "passages": sum(self._state.index.catalog.projects().values()),
            "skipped_lines": int(self._state.database.value("SELECT total(skipped_lines) FROM transcripts")),
        }

    def _result(self, ranked: Ranked) -> Json:
        return {**self._describe(ranked.candidate.passage), "score": round(ranked.score, 3)}

    def _describe(self, passage: Passage) -> Json:
        return {
            "id": self._state.index.catalog.short_id(passage.id),
            "kind": "passage",
            "text": passage.text,
            "speaker": passage.kind,
            "time": iso_time(passage.time),
            "project": passage.project,
            "session": passage.session,
        }
