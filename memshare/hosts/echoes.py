"""Keep a host from storing again, as its own, the words that it was given from another's conversations.

A host with a project of its own is recalled in every project, so a repetition there would carry one project's past
into all the others. Only a sentence that is repeated word for word counts.
"""

from collections.abc import Iterable
from functools import cached_property

from memshare.hosts import registry
from memshare.hosts.base import Host
from memshare.storage import Storage
from memshare.store import given
from memshare.text import sentences, similarity

_SHORTEST = 24  # In bytes. Anyone might write a shorter sentence.


def note_given(storage: Storage, host: Host, session: str, ids: Iterable[str]) -> None:
    """Note the memories and passages that a host's session was given, in a block or by a tool. Any thread may call."""
    rows, of_hosts = storage.catalog.by_ids(ids), registry.OWN_PROJECTS
    foreign = [row for row in rows if (row.project != host.project if host.project else row.project in of_hosts)]
    if foreign:
        given.add(storage.database, session, {row.id: bool(row.project) for row in foreign})


class Echoes:
    """Finds the repetitions in one batch of a host's texts. With a project of its own, all its sessions count."""

    def __init__(self, storage: Storage, host: Host, session: str = "") -> None:
        self._storage, self._project, self._session = storage, host.project, session

    def are_in(self, text: str) -> bool:
        return self.removed_from(text) != text

    def removed_from(self, text: str) -> str:
        for start, end in reversed(list(sentences.spans(text))) if self._given else ():
            key = similarity.key(text[start:end])
            if _is_distinct(key) and any(key in other or other in key for other in self._given):
                text = text[:start] + text[end:]
        return text

    @cached_property
    def _given(self) -> set[str]:
        database = self._storage.database
        ids = given.ids(database) if self._project else given.to_session(database, self._session)
        rows = [row for row in self._storage.catalog.by_ids(ids) if not self._project or row.project != self._project]
        return set(filter(_is_distinct, (similarity.key(each) for row in rows for each in sentences.split(row.text))))


def _is_distinct(key: str) -> bool:
    return len(key.encode()) >= _SHORTEST
