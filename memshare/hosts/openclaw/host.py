import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any

import orjson

from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook import layout
from memshare.hook.transport import Request
from memshare.hosts.base import Check, Event, Host, PolicyMaker, Reader
from memshare.hosts.openclaw import checks, connection, gateway_text, notes, skipped, table, transcript_lines
from memshare.hosts.openclaw.audience import Audience
from memshare.hosts.openclaw.config import Config
from memshare.lenient_json import dig
from memshare.storage import Storage
from memshare.store.database import Database
from memshare.store.memories import BY_CHAT_NOTES, BY_CHAT_TABLE, CHAT
from memshare.sync.imports import Statement


class OpenClaw(Host):
    name, title, project = transcript_lines.AGENT, "OpenClaw", CHAT
    keeps_blocks = False
    mirrors = MappingProxyType(dict.fromkeys((BY_CHAT_NOTES, BY_CHAT_TABLE), "Change it there."))

    def parse(self, request: Request, home: Home) -> Event:
        fields = json.loads(request.payload.decode(errors="replace"))
        context, link = dig(fields, dict, "context"), connection.read(home)
        session, workspace = layout.file_name(dig(context, str, "sessionId")), dig(context, str, "workspaceDir")
        if not (link and Audience(Config.load(link)).is_owners_turn(context)):
            return Event(request.name, session, is_owner=False)
        text = gateway_text.own_text(dig(fields, str, "prompt").encode(errors="replace").decode())
        loaded = [item.text for name in notes.ALWAYS_LOADED if workspace for item in notes.items(Path(workspace, name))]
        return Event(request.name, session, text=text, loaded=loaded)

    def reply(self, event: Event, block: str, notices: Sequence[str]) -> bytes:
        return orjson.dumps({"is_owner": event.is_owner, "block": block})

    def reader(self, storage: Storage, policy: PolicyMaker) -> Reader:
        from memshare.hosts.openclaw.reader import OpenClawReader  # Commands have no use for its imports.

        return OpenClawReader(storage, policy)

    def checks(self) -> Mapping[str, Check]:
        return {self.name: checks.link}

    def is_connected(self, home: Home) -> bool:
        return connection.file_of(home).exists()

    def check_access(self, home: Home) -> None:
        """Refuse unless only the owner can reach the agent. The config may have changed since `connect`."""
        if not (link := connection.read(home)):
            raise MemshareError("OpenClaw is not connected to memshare.")
        if exposure := Audience(Config.load(link)).exposure():
            raise MemshareError(f"memshare's tools are off, since {exposure}.")

    def status(self, home: Home) -> dict[str, Any]:
        if not (link := connection.read(home)):
            return {self.name: None}
        database, options = Database(home), ("state", "publishes", "links_sessions")
        unread = {"skipped": skipped.report(database), "problems": list(connection.problems(database).values())}
        return {self.name: {key: getattr(link, key) for key in options} | unread}

    def persona(self, home: Home) -> Path | None:
        with suppress(MemshareError):  # `doctor` reports what is wrong with the link.
            if link := connection.read(home):
                soul = next(iter(Config.load(link).agents().values())).workspace / "SOUL.md"
                return soul if soul.is_file() else None
        return None

    def parse_export(self, text: str) -> list[Statement]:
        return list(table.statements_in_export(text))
