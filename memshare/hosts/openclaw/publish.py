"""Keep our memories in memory-lancedb-pro's table. There is no queue: each run applies the difference."""

import hashlib
import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import orjson

from memshare.errors import MemshareError
from memshare.hosts.base import PolicyMaker
from memshare.hosts.openclaw import connection, table, table_check, transcript_lines
from memshare.hosts.openclaw.config import Config
from memshare.hosts.openclaw.connection import PROJECT
from memshare.hosts.openclaw.endpoint import Endpoint
from memshare.hosts.openclaw.table import MARK, Row, row_id
from memshare.memories import judge
from memshare.privacy.policy import Policy
from memshare.recall.render import escape, project_name
from memshare.storage import Storage
from memshare.store import given, memory_queries
from memshare.store.memories import ACTIVE, ARCHIVED, SUPERSEDED, Memory

_BATCH = 32
_LONGEST_EMBEDDED = 2000  # An endpoint refuses a whole batch for one text that is too long.
# A type's category in the column, and in the metadata.
_CATEGORIES = {
    "preference": ("preference", "preferences"),
    "feedback": ("preference", "preferences"),
    "decision": ("decision", "events"),
}


class Publisher:
    """Adds memories after each distillation, and withdraws them as soon as they no longer hold.

    It writes only its own rows, and neither indexes nor compacts the table: the plugin could not read the result.
    Do not call it on the writer's thread, since the endpoint and the plugin's lock can take long.
    """

    def __init__(self, storage: Storage, policy: PolicyMaker) -> None:
        self._storage = storage
        self._database = storage.database
        self._policy = policy
        self._writing = threading.Lock()
        self._followed: object = None
        self._from_shell: dict[str, str] = {}

    def publish(self, policy: Policy | None, from_shell: Mapping[str, str]) -> str | None:
        """Withdraw and add rows, and return what went wrong. With no policy, only withdraw what has changed."""
        if policy:
            self._from_shell |= from_shell
            return self._update(policy, adds=True)
        if connection.read(self._storage.home) and self._followed != self._version():
            return self._update(self._policy(None), adds=False)
        return None

    def withdraw_all(self, config: Config) -> None:
        with self._writing:
            if (folder := table.folder_of(config)) and table.exists(folder):
                self._withdraw(folder, eligible={})
            given.drop_published(self._database, given.published(self._database))

    def _version(self) -> object:
        return self._storage.memories.revision(), self._policy(None).settings.exclude

    def _update(self, policy: Policy, adds: bool) -> str | None:
        problem = None
        with self._writing:
            try:
                self._followed = self._version()
                if not (link := connection.read(self._storage.home)) or not link.publishes:
                    return None
                config = Config.load(link)
                if not (folder := table.folder_of(config)):
                    raise MemshareError(f"{table.PLUGIN} is not in use. Run `memshare connect openclaw --no-publish`.")
                if table.exists(folder):
                    self._withdraw(folder, self._eligible(policy))
                if not adds:
                    return None
                self._add(folder, policy, Endpoint(config, self._from_shell))
            except (MemshareError, OSError) as error:
                problem = f"{error} Publishing stays queued; `memshare distill` tries again now."
            connection.record_problem(self._database, "publishing", problem)
        return problem

    def _withdraw(self, folder: Path, eligible: Mapping[str, Memory]) -> None:
        """Delete or retire the rows that no longer hold. This needs no endpoint."""
        written = given.published(self._database)

        def is_gone(row: Row) -> bool:
            memory = eligible.get(row.memory)
            return not memory or (memory.status == ACTIVE and written.get(memory.id) != _hash(memory))

        def is_outdated(row: Row) -> bool:
            return not is_gone(row) and eligible[row.memory].status == SUPERSEDED and row.is_current

        with self._opened(folder) as opened:
            ours = [row for row in table.rows(opened) if row.memory]
        if any(is_gone(row) or is_outdated(row) for row in ours):
            with table.locked(folder), self._opened(folder) as opened:
                ours = [row for row in table.rows(opened) if row.memory]
                if gone := [row.id for row in ours if is_gone(row)]:
                    opened.delete(_among(gone))
                for row in filter(is_outdated, ours):
                    opened.update(_among([row.id]), {"metadata": _retired(row, eligible[row.memory])})
        stale = [id for id in written if id not in eligible or written[id] != _hash(eligible[id])]
        given.drop_published(self._database, stale)

    def _add(self, folder: Path, policy: Policy, endpoint: Endpoint) -> None:
        """Add the memories that are not published yet. A row that was deleted in OpenClaw is not written again."""
        written = given.published(self._database)
        eligible = self._eligible(policy).values()
        waiting = [memory for memory in eligible if memory.status == ACTIVE and memory.id not in written]
        if not waiting:
            return
        if not table.exists(folder):
            raise MemshareError(f"{table.PLUGIN} has no table in {folder} yet. Start OpenClaw once.")
        with self._opened(folder) as opened:
            theirs = {judge.wording(row.text) for row in table.rows(opened) if not row.memory and row.is_current}
            width = opened.schema.field("vector").type.list_size
        waiting = [memory for memory in waiting if judge.wording(memory.text) not in theirs]
        for at in range(0, len(waiting), _BATCH):
            # Looked up again before each call, since a memory may have been forgotten or excluded during the last.
            current = self._storage.memories.get(memory.id for memory in waiting[at : at + _BATCH]).values()
            if batch := [memory for memory in current if policy.may_send(memory.project)]:
                vectors = endpoint.embed([_text(memory)[:_LONGEST_EMBEDDED] for memory in batch], width)
                self._write(folder, policy, batch, vectors)

    def _write(self, folder: Path, policy: Policy, batch: Sequence[Memory], vectors: Sequence[list[float]]) -> None:
        rows = [_row(memory, vector) for memory, vector in zip(batch, vectors, strict=True)]
        if not all(policy.may_send(memory.project) for memory in batch):  # The endpoint can take a minute.
            return
        with table.locked(folder), self._opened(folder) as opened:
            opened.add(rows)
        given.add_published(self._database, {memory.id: _hash(memory) for memory in batch})

    def _opened(self, folder: Path) -> AbstractContextManager[Any]:
        table_check.require_intact(self._database, folder)
        return table.opened(folder)

    def _eligible(self, policy: Policy) -> dict[str, Memory]:
        """Return the memories that may be published, by id. Those that came from OpenClaw are not sent back."""
        agents = memory_queries.agents(self._database, only_added=True)
        theirs = {id for id, agent in agents if agent == transcript_lines.AGENT}
        ours = [each for each in self._storage.memories.select() if each.status != ARCHIVED and each.id not in theirs]
        excluded = {PROJECT, *filter(policy.excludes, {memory.project for memory in ours})}
        return {memory.id: memory for memory in ours if memory.project not in excluded}


def _text(memory: Memory) -> str:
    """Return a row's text. It names the memory's project, since all rows are in the global scope."""
    return escape(memory.text) + (f" (project {project_name(memory.project)})" if memory.project else "")


def _hash(memory: Memory) -> str:
    return hashlib.sha256(f"{memory.status} {memory.type} {_text(memory)}".encode()).hexdigest()[:16]


def _row(memory: Memory, vector: list[float]) -> dict[str, Any]:
    category, finer_category = _CATEGORIES.get(memory.type, ("fact", "cases"))
    return {
        "id": row_id(memory.id),
        "text": _text(memory),
        "vector": vector,
        "category": category,
        "scope": "global",
        "importance": memory.importance / 5,
        "timestamp": float(int(memory.time * 1000)),
        "metadata": orjson.dumps({MARK: memory.id, "memory_category": finer_category, "state": "confirmed"}).decode(),
    }


def _retired(row: Row, memory: Memory) -> str:
    successor = {"superseded_by": row_id(memory.superseded_by)} if memory.superseded_by else {}
    # The plugin disregards an end that is earlier than the start.
    end = int(max(memory.until, row.time) * 1000)
    return orjson.dumps({**row.metadata, "state": "archived", "invalidated_at": end, **successor}).decode()


def _among(ids: Sequence[str]) -> str:
    """Return a filter for these ids. They are UUIDs that we made, so they need no escaping."""
    return f"id IN ({', '.join(map(repr, ids))})"
