"""The server's part in making, checking and ending the link to OpenClaw."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, cast

from memshare.client import operation
from memshare.errors import MemshareError
from memshare.hook import variables
from memshare.hosts import connections
from memshare.hosts.base import HostContext
from memshare.hosts.openclaw import connection, links, skipped
from memshare.hosts.openclaw.config import Config
from memshare.hosts.openclaw.connection import Connection
from memshare.hosts.openclaw.transcript_lines import AGENT
from memshare.store import consents, given
from memshare.store.memories import BY_OPENCLAW_NOTES, BY_OPENCLAW_TABLE

if TYPE_CHECKING:
    from memshare.hosts.openclaw.reader import OpenClawReader

_MIRRORED = (BY_OPENCLAW_NOTES, BY_OPENCLAW_TABLE)


class Connected(TypedDict):
    unread: int
    notes: int
    rows: int
    published: int
    problems: list[str]
    skipped: list[str]


@operation
def connect(context: HostContext, fields: dict[str, Any], from_shell: dict[str, str]) -> Connected:
    storage, reader, link = context.state, _reader(context), Connection(**fields)
    if not link.publishes:
        _stop_publishing(context)

    def start() -> None:
        consents.save_command_variables(storage.database, [AGENT], variables.without_keys(context.policy.environment))
        connection.save(storage.home, link)
        if not link.links_sessions:
            links.remove(storage.home, Path(link.state))
        reader.start_afresh()

    context.writer.write(start)
    poll_openclaw(context)
    unread = context.writer.write(reader.count_waiting)
    reader.publish(context.policy, from_shell)
    notes, rows = (len(storage.memories.from_origin(origin)) for origin in _MIRRORED)
    return {
        "unread": unread,
        "notes": notes,
        "rows": rows,
        "published": len(given.published(storage.database)),
        "problems": list(connection.problems(storage.database).values()),
        "skipped": [each["message"] for each in skipped.report(storage.database)],
    }


@operation
def disconnect(context: HostContext) -> None:
    storage = context.state
    _stop_publishing(context)

    def stop() -> None:
        if link := connection.read(storage.home):
            links.remove(storage.home, Path(link.state))
        connections.drop(storage.home, AGENT)
        consents.drop_command_variables(storage.database, AGENT)
        storage.memories.erase([memory.id for origin in _MIRRORED for memory in storage.memories.from_origin(origin)])
        _reader(context).start_afresh()

    context.writer.write(stop)


@operation
def poll_openclaw(context: HostContext) -> None:
    context.writer.write(lambda: context.writer.catch_up([_reader(context)]))


def _reader(context: HostContext) -> "OpenClawReader":
    return cast("OpenClawReader", context.writer.readers[AGENT])


def _stop_publishing(context: HostContext) -> None:
    home = context.state.home
    if (link := connection.read(home)) and link.publishes:
        connection.save(home, replace(link, publishes=False))  # First, so that the hourly run adds nothing more.
        try:
            _reader(context).publisher.withdraw_all(Config.load(link))
        except MemshareError as error:
            connection.save(home, link)
            raise MemshareError(f"The published memories could not be taken back: {error}") from None
