import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import orjson

from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook import layout
from memshare.hook.transport import Request
from memshare.hosts import connections
from memshare.hosts.base import Event, Host, Option, PolicyMaker, Reader
from memshare.hosts.openclaw import connection, gateway_text, notes, skipped, table, transcript_lines
from memshare.hosts.openclaw.audience import Audience
from memshare.hosts.openclaw.config import Config
from memshare.hosts.openclaw.connection import PROJECT
from memshare.lenient_json import dig
from memshare.storage import Storage
from memshare.store.database import Database
from memshare.store.memories import BY_OPENCLAW_NOTES, BY_OPENCLAW_TABLE
from memshare.sync.imports import Statement

if TYPE_CHECKING:
    from memshare.hosts.installer.setup import Setup


class OpenClaw(Host):
    name, title, project = transcript_lines.AGENT, "OpenClaw", PROJECT
    keeps_blocks = False
    mirrors = MappingProxyType(dict.fromkeys((BY_OPENCLAW_NOTES, BY_OPENCLAW_TABLE), "Change it there."))
    options = (
        Option("--profile", "The profile, if it is not the default one.", metavar="NAME"),
        Option("--publish/--no-publish", "Put memories into memory-lancedb-pro's table. It stays as last given."),
        Option(
            "--link-sessions/--no-link-sessions", "Link session files for jsonl_distill.py. It stays as last given."
        ),
    )

    def parse(self, request: Request, home: Home) -> Event:
        fields = json.loads(request.payload.decode(errors="replace"))
        context, link = dig(fields, dict, "context"), connection.read(home)
        session = layout.file_name(dig(context, str, "sessionId") or request.session)
        workspace = dig(context, str, "workspaceDir")
        if not (link and Audience(Config.load(link)).is_owners_turn(context)):
            return Event(request.name, session, is_owner=False)
        text = gateway_text.own_text(dig(fields, str, "prompt").encode(errors="replace").decode())
        loaded = [item.text for name in notes.ALWAYS_LOADED if workspace for item in notes.items(Path(workspace, name))]
        return Event(request.name, session, text=text, loaded=loaded)

    def reply(self, event: Event, block: str, notices: Sequence[str]) -> bytes:
        return orjson.dumps({"is_owner": event.is_owner, "block": block})

    def reader(self, storage: Storage, policy: PolicyMaker) -> Reader:
        from memshare.hosts.openclaw.reader import OpenClawReader

        return OpenClawReader(self, storage, policy)

    def setup(self, home: Home, options: Mapping[str, Any] | None = None) -> "Setup":
        from memshare.hosts.openclaw.setup import OpenClawSetup

        return OpenClawSetup(self, home, options)

    def check_access(self, home: Home, request: Request) -> None:
        """Refuse unless only the owner can reach the agent. The config may have changed since `connect`."""
        if not (link := connection.read(home)):
            raise MemshareError("OpenClaw is not connected to memshare.")
        if exposure := Audience(Config.load(link)).exposure():
            raise MemshareError(f"memshare's tools are off, since {exposure}.")

    def problems(self, home: Home) -> list[str]:
        return list(connection.problems(Database(home)).values())

    def status(self, home: Home) -> tuple[dict[str, Any], list[str]]:
        record, skips, problems = connections.read(home, self.name), skipped.report(Database(home)), self.problems(home)
        fields = {key: record.get(key) for key in ("state", "publishes", "links_sessions")}
        lines = [record.get("state", ""), *problems, *(each["message"] for each in skips)]
        return fields | {"skipped": skips, "problems": problems}, lines

    def shell_variables(self, home: Home) -> dict[str, str]:
        from memshare.hosts.openclaw.setup import shell_variables

        return shell_variables(connection.read(home))

    def persona(self, home: Home) -> Path | None:
        with suppress(MemshareError):  # `doctor` reports what is wrong with the link.
            if link := connection.read(home):
                soul = next(iter(Config.load(link).agents().values())).workspace / "SOUL.md"
                return soul if soul.is_file() else None
        return None

    def parse_export(self, text: str) -> list[Statement]:
        return list(table.statements_in_export(text))


HOST = OpenClaw()
