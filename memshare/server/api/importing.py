"""Import a file or a folder, say beforehand what that would do, and undo it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from memshare import settings
from memshare.client import operation
from memshare.errors import MemshareError
from memshare.forget import erasure
from memshare.hosts.registry import HOSTS
from memshare.privacy import ledger
from memshare.privacy.forgotten import Item
from memshare.server.api import forgetting
from memshare.server.api.context import Context
from memshare.server.api.ingesting import rescan, wait_until_searchable
from memshare.settings import Settings
from memshare.sync import imports, undo
from memshare.sync.imports import Content, NewMemory

if TYPE_CHECKING:  # Pydantic is slow to import, and the server's start can do without.
    from memshare.sync.records import Record


class Preview(TypedDict):
    counts: dict[str, int]  # At most this much is new.
    is_export: bool
    memories: list[str]
    exclusions: list[str]
    erased: list[forgetting.Listed]  # What the file's forgets cover here.
    id: str  # Identifies that list.


@operation
def preview_import(context: Context, path: str, folder: str, scope: str | None) -> Preview:
    from memshare.sync import exports

    content = _read(context, path, folder, scope)

    def look() -> Preview:
        _, erased, id = _forgets(context, content.records)
        texts, counts = exports.unknown(context.policy, content.records)
        texts += [new.memory.text for new in _new_memories(context, content, folder)]
        return Preview(
            counts={"memories": len(texts), **counts, "forgotten": len(erased)},
            is_export=bool(content.records),
            memories=texts,
            exclusions=_new_exclusions(context, content.records),
            erased=erased,
            id=id,
        )

    return context.writer.write(look)


@operation
def import_file(context: Context, path: str, folder: str, scope: str | None, shown: str = "") -> dict[str, int]:
    """Import an export or notes. Count the new memories, summaries and messages, and the items forgotten.

    Forgets that would erase anything are imported only if `shown` is the id of their list, to which the user agreed.
    """
    from memshare.sync import records
    from memshare.sync.incoming import Incoming

    state, content = context.state, _read(context, path, folder, scope)
    incoming = Incoming(state, context.policy)

    def write() -> None:
        items, erased, id = _forgets(context, content.records)
        if erased and shown not in ("", id):
            raise MemshareError("What the file's forgets would erase has changed, so nothing was imported. Try again.")
        if new := _new_exclusions(context, content.records):
            settings.save(state.home.config, "exclude", [*Settings.load(state.home.config, {}).exclude, *new])
        if not erased:
            incoming.take_forgets([replace(item, is_unconfirmed=True) for item in items])
        elif shown:
            incoming.take_forgets(items)
        with undo.recording(state):
            incoming.take([record for record in content.records if not isinstance(record, records.Forgotten)])
            incoming.counts["memories"] += imports.add(state.memories, _new_memories(context, content, folder))

    context.writer.write(write)
    wait_until_searchable(context)
    return incoming.counts


@operation
def undo_import(context: Context) -> dict[str, Any]:
    with context.state.running["sync"]:
        result = context.writer.write(lambda: undo.undo(context.state))
    wait_until_searchable(context)
    return result


def _read(context: Context, path: str, folder: str, scope: str | None) -> Content:
    forgotten = ledger.read(context.state.home.forgotten).forgotten
    content = imports.read(Path(path), forgotten, [host.parse_export for host in HOSTS.values()])
    content = content._replace(scope=scope or content.scope)
    context.require_on(context.project(folder) if content.statements and content.scope == "project" else None)
    if content.records:  # History that is waiting to be read counts among what a forget would erase.
        rescan(context)
        wait_until_searchable(context)
    return content


def _new_memories(context: Context, content: Content, folder: str) -> list[NewMemory]:
    forgotten, ids = ledger.read(context.state.home.forgotten).forgotten, context.project(folder).ids
    return imports.new_memories(context.state.memories, forgotten, content, ids)


def _forgets(context: Context, arrived: Sequence["Record"]) -> tuple[list[Item], list[forgetting.Listed], str]:
    """Return the file's new items, the list of what they would erase, and that list's id."""
    from memshare.sync.incoming import new_forgets

    items = new_forgets(context.state, arrived)
    return items, *forgetting.listed(context, erasure.covered(context.state, items))


def _new_exclusions(context: Context, arrived: Sequence["Record"]) -> list[str]:
    from memshare.sync.records import Exclusion

    own = Settings.load(context.state.home.config, {}).exclude
    return sorted({each.project for each in arrived if isinstance(each, Exclusion)}.difference(own))
