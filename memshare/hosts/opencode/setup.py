"""Put memshare into OpenCode, check it, and take it out. The plugin adds the tools, so no settings file is changed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson

from memshare import files
from memshare.client import Client
from memshare.errors import MemshareError
from memshare.hook import layout
from memshare.hosts.installer import hooks, steps
from memshare.hosts.installer.edits import UNASKED_TOOLS, Edit, OwnFile, mcp_command
from memshare.hosts.installer.setup import Setup
from memshare.hosts.opencode import hook, store
from memshare.lenient_json import dig, object_in

_MARK = b"// Installed by memshare"


class OpenCodeSetup(Setup):
    def find(self) -> Path:
        name = "OPENCODE_CONFIG_DIR"
        usual = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode")
        folder = files.from_variable(name, os.environ.get(name) or usual)
        return self.existing(folder, name)

    def edits(self) -> list[Edit]:
        settings = {
            "hook": hooks.shell_command(self.home, "opencode-event"),
            "mcp": mcp_command(self.host.name),
            "home": str(self.home.root),
            "waiting": str(self.home.root / layout.WAITING),
            "unasked": UNASKED_TOOLS,
        }
        return [
            OwnFile(what="the plugin", path=self._settings, content=orjson.dumps(settings), is_portable=False),
            OwnFile(
                what="the plugin",
                path=self._settings.with_name("memshare.js"),
                content=Path(__file__).with_name("plugin.js").read_bytes(),
                is_ours=lambda content: not content or content.startswith(_MARK),
            ),
        ]

    def prompt_command(self) -> str:
        return dig(object_in(steps.read(self._settings) or b""), str, "hook")

    def history(self) -> list[Path]:
        database = hook.database(dict(os.environ))
        with suppress(MemshareError), store.opened(database) as opened:  # `Host.problems` reports the cause.
            return [Path(hook.transcript(database, id)) for id in opened.main_sessions()]
        return []

    def advice(self, client: Client) -> Iterator[str]:
        yield "OpenCode runs the read-only tools unasked, and asks you before any other."
        for problem in self.host.problems(self.home):
            yield f"Warning: {problem} Then run `memshare ingest`, to read your past conversations."

    def inspect(self, client: Client) -> str:
        if problems := self.host.problems(self.home):
            raise MemshareError(problems[0])
        return str(self.folder)

    @property
    def _settings(self) -> Path:
        return self.folder / "plugins" / "memshare.json"
