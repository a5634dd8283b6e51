"""Sync with other machines through a hub, on request and on the schedule."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, TypedDict

from memshare import files
from memshare.client import operation
from memshare.errors import Cancelled, MemshareError
from memshare.privacy import ledger
from memshare.server.api.context import Context
from memshare.server.api.ingesting import wait_until_searchable
from memshare.storage import Storage
from memshare.store.database import LAST_SYNC, SYNC_FAILURE
from memshare.sync import address
from memshare.sync.address import Address

if TYPE_CHECKING:
    from memshare.server.api.state import State


class Synced(TypedDict):
    hub: str
    machines: int
    sent: int
    received: dict[str, int]
    waiting: list[str]


@operation
def sync(context: Context, uri: str, variables: dict[str, str]) -> Synced:
    from memshare.sync.hub import Hub  # LanceDB is slow to import, and the server's start can do without.

    state = context.state
    context.require_on(None)
    with state.running["sync"]:
        saved = address.read(state.home)
        hub = Address(uri, variables, saved.machines if saved else [])
        if hub != saved:
            # A mistyped hub does not take the place of one that works.
            Hub(hub, state.home.hub_drafts).generations()
            address.save(state.home, hub)
        try:
            result = _run(context, hub)
        except Cancelled:
            raise
        except MemshareError as error:
            state.database.put(SYNC_FAILURE, str(error))
            raise MemshareError(f"{error} Nothing is lost; memshare tries again by itself.") from None
    wait_until_searchable(context)
    return result


@operation
def stop_syncing(context: Context) -> None:
    with context.state.running["sync"]:
        context.state.home.hub.unlink(missing_ok=True)
        files.remove(context.state.home.hub_drafts)
        for key in (LAST_SYNC, SYNC_FAILURE):
            context.state.database.put(key, None)


def sync_with_saved_hub(context: Context) -> None:
    """Sync, unless a command is doing so."""
    lock = context.state.running["sync"]
    if context.can_run_jobs and not lock.locked():
        with lock:
            if hub := address.read(context.state.home):
                _run(context, hub)


def is_due(state: "State") -> bool:
    """Return whether to sync: hourly, and sooner after a change or a failure, since a laptop may be shut by then."""
    last, sent = state.last_sync
    waited = abs(time.time() - last)
    return state.home.hub.exists() and (waited > 3600 or (waited > 300 and sent != _version(state)))


def _version(storage: Storage) -> object:
    """Return a value that changes when there is something new to send."""
    return storage.memories.revision(), ledger.revision(storage.home.forgotten)


def _run(context: Context, hub: Address) -> Synced:
    from memshare.sync.incoming import Incoming
    from memshare.sync.sync import Sync

    state, incoming = context.state, Incoming(context.state, context.policy)
    state.last_sync = time.time(), None
    if (machine := state.memories.machine()) not in hub.machines:
        address.save(state.home, hub := replace(hub, machines=[*hub.machines, machine]))
    report = Sync(hub, incoming, context.writer.write).run()
    state.last_sync = time.time(), None if report.waiting else _version(state)
    last = {"time": time.time(), "machines": report.machines, "waiting": report.waiting}
    state.database.put_json(LAST_SYNC, last)
    state.database.put(SYNC_FAILURE, None)
    received = incoming.counts
    return Synced(hub=hub.uri, machines=report.machines, sent=report.sent, received=received, waiting=report.waiting)
