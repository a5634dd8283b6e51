"""Poll OpenClaw's conversations, notes and table every few seconds."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from memshare import files
from memshare.errors import MemshareError
from memshare.hosts.base import Event, Host, PolicyMaker, Reader
from memshare.hosts.echoes import Echoes
from memshare.hosts.openclaw import (
    connection,
    links,
    notes,
    operations,  # noqa: F401 - the server must know them
    skipped,
    stores,
    table,
    table_check,
    transcript_lines,
)
from memshare.hosts.openclaw.audience import Audience
from memshare.hosts.openclaw.config import Agent, Config
from memshare.hosts.openclaw.connection import PROJECT
from memshare.hosts.openclaw.conversations import Conversations
from memshare.hosts.openclaw.publish import Publisher
from memshare.hosts.openclaw.stores import Listing, Transcript
from memshare.hosts.transcripts import WRONG_SHAPE
from memshare.memories import mirror
from memshare.memories.mirror import Note
from memshare.privacy.policy import Policy
from memshare.storage import Storage
from memshare.store import consents, sessions
from memshare.store.links import set_linked_to_all
from memshare.store.memories import BY_OPENCLAW_NOTES, BY_OPENCLAW_TABLE

_POLL_SECONDS = 5
_NEWEST_CONVERSATIONS = 3
_PROMPT_WAIT_SECONDS = 0.4

_log = logging.getLogger(__name__)


class OpenClawReader(Reader):
    def __init__(self, host: Host, storage: Storage, policy: PolicyMaker) -> None:
        self._host = host
        self._storage = storage
        self._database = storage.database
        self._policy = policy
        self.publisher = Publisher(storage, policy)
        self._next_poll = 0.0
        self._conversations: Conversations | None = None
        self._backlog: list[tuple[str, Transcript]] = []  # With its agent's id. Newest last.
        self._listings: dict[str, Listing] = {}
        self._versions: dict[str, object] = {}  # Of each part, when it was last read without a problem.
        self._unreadable: dict[Transcript, str] = {}
        self._link_project()

    def count_waiting(self) -> int:
        return len(self._backlog)

    def read_live(self, is_urgent: bool) -> list[Path]:
        if not is_urgent:
            return []
        self.rescan()
        return [path for _ in range(_NEWEST_CONVERSATIONS) for path in self.read_backlog()]

    def rescan(self, paths: Sequence[Path] = ()) -> None:
        self._next_poll = 0

    def seconds_to_wait(self, event: Event) -> float:
        return _PROMPT_WAIT_SECONDS

    def publish(self, policy: Policy | None = None, from_shell: Mapping[str, str] | None = None) -> str | None:
        return self.publisher.publish(policy, from_shell or {})

    def _link_project(self) -> None:
        """While OpenClaw is connected, it recalls from every project and every project from it."""
        set_linked_to_all(self._database, PROJECT, bool(connection.read(self._storage.home)))

    def start_afresh(self) -> None:
        self._link_project()
        self._versions.clear()
        self._unreadable.clear()
        self._backlog.clear()
        self._listings.clear()
        skipped.save_report(self._database, [], [])
        for part in connection.problems(self._database):
            connection.record_problem(self._database, part, None)
        self.rescan()

    def read_backlog(self) -> list[Path]:
        if time.monotonic() > self._next_poll:
            self._next_poll = time.monotonic() + _POLL_SECONDS
            with self._part("config"):
                self._poll()
        if not self._backlog or not self._conversations:
            return []
        agent, transcript = self._backlog.pop()
        try:
            if not self._conversations.read_batch(transcript):
                self._backlog.append((agent, transcript))
        except (MemshareError, *WRONG_SHAPE) as error:
            problem = f"{transcript.name} cannot be read: {type(error).__name__}."
            problem = str(error) if isinstance(error, MemshareError) else problem
            self._unreadable[transcript] = problem
            connection.record_problem(self._database, f"sessions of {agent}", problem)
        if not self._backlog:
            self._report_skips(self._conversations)
        return [self._storage.home.session_file(transcript_lines.AGENT, transcript.session)]

    def _poll(self) -> None:
        storage = self._storage
        self._backlog.clear()
        if not (link := connection.read(storage.home)):
            return
        config = Config.load(link)
        if not config.state.is_dir():  # On a drive that is not mounted, say. What was mirrored stays.
            raise MemshareError(f"{config.state} is gone. Run `memshare connect openclaw`, or `disconnect`.")
        agents = config.agents()
        policy = self._policy(consents.command_variables(self._database, transcript_lines.AGENT) or {})
        self._conversations = Conversations(self._host, storage, policy, Audience(config))
        for id, agent in agents.items():
            with self._part(f"sessions of {id}"):
                self._list(id, agent, self._conversations)
        self._listings = {id: listing for id, listing in self._listings.items() if id in agents}
        self._report_skips(self._conversations)
        self._backlog.sort(key=lambda pair: pair[1].changed)
        if not policy.is_paused:
            self._mirror_notes(list(agents.values()))
            self._mirror_table(config)
        if link.links_sessions:
            self._link_sessions(config)

    def _report_skips(self, conversations: Conversations) -> None:
        skips = [skip for listing in self._listings.values() for skip in conversations.skips(listing)]
        skipped.save_report(self._database, skips, conversations.extra_keys)

    def _list(self, id: str, agent: Agent, conversations: Conversations) -> None:
        version = stores.version(agent), conversations.fingerprint
        if version != self._versions.get(f"sessions of {id}") or id not in self._listings:
            self._listings[id] = stores.list_agent(agent, conversations.audience.is_shared)
            self._versions[f"sessions of {id}"] = version
        unread = conversations.unread(self._listings[id].transcripts)
        self._backlog += [(id, transcript) for transcript in unread if transcript not in self._unreadable]
        for transcript in self._unreadable.keys() & unread:
            raise MemshareError(self._unreadable[transcript])

    def mirror_notes(self) -> None:
        self._versions.pop("notes", None)  # The next poll reads them.

    def _mirror(self, origin: str, items: list[Note]) -> None:
        memories, policy, echoes = self._storage.memories, self._policy(None), Echoes(self._storage, self._host)
        mirror.update(memories, policy, origin, items, is_kept_out=lambda note, _since: echoes.are_in(note.text))

    def _mirror_notes(self, agents: list[Agent]) -> None:
        with self._part("notes"):
            workspaces = dict.fromkeys(agent.workspace for agent in agents)
            paths = [path for workspace in workspaces for path in notes.paths(workspace)]
            if (version := list(map(files.version, paths))) != self._versions.get("notes"):
                items = [item for path in paths for item in notes.items(path)]
                self._mirror(BY_OPENCLAW_NOTES, items)
                self._versions["notes"] = version

    def _mirror_table(self, config: Config) -> None:
        with self._part("table"):
            folder = table.folder_of(config)
            if (version := [folder and table.version(folder)]) != self._versions.get("table"):
                if folder:
                    table_check.require_intact(self._database, folder)
                items = table.items(folder) if folder else []
                self._mirror(BY_OPENCLAW_TABLE, items)
                self._versions["table"] = version

    def _link_sessions(self, config: Config) -> None:
        storage = self._storage
        with self._part("links"), connection.reading(links.folder_of(config.state)):
            try:
                links.require_jsonl(config)
            except MemshareError:  # OpenClaw has been upgraded.
                links.remove(storage.home, config.state)
                raise
            policy = self._policy(None)
            version = sessions.count(storage.database), policy.settings.exclude
            if version != self._versions.get("links"):
                links.update(storage.home, storage.database, config.state, policy)
                self._versions["links"] = version

    @contextmanager
    def _part(self, name: str) -> Iterator[None]:
        """Record a problem with one part of OpenClaw's data for `doctor`, so that it holds up no other part."""
        problem = None
        try:
            yield
        except MemshareError as error:
            problem = str(error)
        except WRONG_SHAPE as error:  # Data of a shape that is new to us.
            problem = f"Reading OpenClaw's {name} failed with {type(error).__name__}. See {self._storage.home.log}."
            if problem not in connection.problems(self._database).values():
                _log.exception("Reading OpenClaw's %s failed", name)
        connection.record_problem(self._database, name, problem)
