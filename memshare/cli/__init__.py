"""The `memshare` command. It stays quick by loading one module, and leaving LanceDB and the model to the server."""

import gc
import sqlite3
import sys
from collections.abc import Iterable, Mapping
from importlib import import_module

import click

from memshare import __version__
from memshare.cli.help import Group
from memshare.cli.output import warn
from memshare.display import printable
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.memories import unread
from memshare.store import recovery
from memshare.store.database import Database

# Under each heading of the help, its commands with their modules.
_SECTIONS = {
    "Everyday": {
        "search": "memories",
        "show": "memories",
        "list": "memories",
        "remember": "memories",
        "forget": "forget",
        "timeline": "work",
        "sessions": "finding",
        "about": "finding",
        "ui": "status",
        "status": "status",
    },
    "What a session starts with": {"briefing": "work", "pin": "memories", "unpin": "memories"},
    "Privacy": {"pause": "privacy", "resume": "privacy", "exclude": "privacy", "link": "links", "unlink": "links"},
    "Set up": {
        "install-hooks": "install",
        "uninstall-hooks": "install",
        "connect": "connect",
        "disconnect": "connect",
        "statusline": "status_line",
        "config": "config",
        "doctor": "status",
    },
    "Share": {"sync": "share", "team": "share", "export": "share", "import": "share"},
    "Run background work now": {"ingest": "ingest", "distill": "distill", "dream": "dream", "promote": "dream"},
    "Repairs and internals": {"reindex": "ingest", "recover": "ingest", "server": "server", "mcp": "server"},
}
_MODULE_OF = {name: module for commands in _SECTIONS.values() for name, module in commands.items()}
_ABOUT_MEMORIES = ("search", "show", "remember", "list", "pin", "unpin", "distill", "dream", "forget", "status")


class _Commands(Group):
    def sections(self, context: click.Context) -> Mapping[str, Iterable[str]]:
        return _SECTIONS

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF:
            return None
        members = vars(import_module(f"{__name__}.{_MODULE_OF[cmd_name]}")).values()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="memshare")
def cli() -> None:
    """One long-term memory for all your coding agents. Start with `memshare install-hooks`."""
    gc.freeze()  # The command's modules are loaded. This spares the exit a search through them.


@cli.result_callback()
@click.pass_context
def _warn_of_unread_files(context: click.Context, _result: object) -> None:
    if context.invoked_subcommand in _ABOUT_MEMORIES:
        home = Home.from_environment()
        database = Database(home)
        for problem in (recovery.notice(home, database), *unread.problems(home, database)):
            warn(problem)


def main() -> None:
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        cli()
    except (MemshareError, OSError, sqlite3.Error) as error:
        sys.exit(printable(f"Error: {Home.from_environment().explained(error)}"))
