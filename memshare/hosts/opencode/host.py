import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from memshare.errors import MemshareError
from memshare.files import Version
from memshare.home import Home
from memshare.hook.transport import Request
from memshare.hosts import connections, lines
from memshare.hosts.base import Event, Host, PolicyMaker, Reader, text_field
from memshare.hosts.opencode import hook, messages, prompts, store
from memshare.hosts.prompts import is_look_up, our_command
from memshare.lenient_json import dig
from memshare.storage import Storage

if TYPE_CHECKING:
    from memshare.hosts.installer.setup import Setup


class OpenCode(Host):
    name, title, mcp_client = "opencode", "OpenCode", "opencode"
    resumes = "opencode --session"

    @property
    def database(self) -> str:
        """The one that OpenCode uses in this process's environment. The server does not have that environment."""
        return hook.database(dict(os.environ))

    def parse(self, request: Request, home: Home) -> Event:
        fields, transcript = lines.parse(request.payload) or {}, Path(request.fields.get("transcript", ""))
        text, given = partial(text_field, fields), dig(fields, dict, "prompt")
        session = store.sessions([transcript]).get(transcript)
        prompt = self.words(home, given, text("folder")) if given else text("prompt")
        return Event(
            request.name,
            request.session,
            folder=session.folder if session else text("folder"),
            current_folder=text("folder"),
            transcript=request.fields.get("transcript", ""),
            text=messages.output(fields) if request.name == "failure" else prompt,
            command=text("command"),
            subagent=text("subagent"),
            source=text("source"),
            parent=session.forked_from if session else "",
            is_saved=bool(session) and not is_look_up(prompt),
        )

    def reply(self, event: Event, block: str, notices: Sequence[str]) -> bytes:
        return orjson.dumps({"block": block, "systemMessage": "\n".join(notices)})

    def reader(self, storage: Storage, policy: PolicyMaker) -> Reader:
        from memshare.hosts.opencode.reader import SessionReader

        return SessionReader(self, storage, policy)

    def setup(self, home: Home, options: Mapping[str, Any] | None = None) -> "Setup":
        from memshare.hosts.opencode.setup import OpenCodeSetup

        return OpenCodeSetup(self, home, options)

    def owns(self, transcript: Path) -> bool:
        return transcript.suffix == hook.SUFFIX

    def versions(self, transcripts: Sequence[Path]) -> dict[Path, Version]:
        return {path: session.version for path, session in store.sessions(transcripts).items()}

    def session_of_call(self, meta: Mapping[str, Any]) -> str:
        return store.main_session(self.database, text_field(meta, "ai.opencode/sessionID"))

    def searched_text(self, prompt: str) -> str:
        return "" if our_command(prompt) else prompt

    def problems(self, home: Home) -> list[str]:
        try:
            if self.is_connected(home) and os.path.exists(self.database):
                with store.opened(self.database):
                    pass
        except MemshareError as error:
            return [str(error)]
        return []

    def words(self, home: Home, prompt: lines.Json, folder: str) -> str:
        return prompts.words(prompt, Path(connections.read(home, self.name).get("folder", folder)), folder)


HOST = OpenCode()
