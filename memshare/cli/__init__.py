"""The `memshare` command. It stays quick by leaving LanceDB and the model to the server."""

import sqlite3
import sys

import click

from memshare import __version__
from memshare.cli import (
    config,
    distill,
    doctor,
    dream,
    forget,
    ingest,
    install,
    mcp,
    memories,
    openclaw,
    privacy,
    search,
    server,
    status,
    sync,
    team,
)
from memshare.cli.output import harmless, warn
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.share import markdown
from memshare.store.database import Database

_ABOUT_MEMORIES = ("search", "show", "remember", "list", "pin", "unpin", "distill", "dream", "forget", "status")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="memshare")
def cli() -> None:
    """One long-term memory for Claude Code and OpenClaw. Start with `memshare install-hooks`."""


for command in (
    install.install_hooks,
    install.uninstall_hooks,
    openclaw.connect,
    openclaw.disconnect,
    ingest.ingest,
    ingest.reindex,
    search.search,
    search.show,
    memories.remember,
    memories.list_memories,
    memories.pin,
    memories.unpin,
    distill.distill,
    dream.dream,
    dream.promote,
    sync.sync,
    sync.export,
    sync.import_file,
    team.team,
    mcp.mcp,
    forget.forget,
    privacy.pause,
    privacy.resume,
    privacy.exclude,
    status.status,
    doctor.doctor,
    config.config,
    server.server,
):
    cli.add_command(command)


@cli.result_callback()
@click.pass_context
def _warn_of_unread_edits(context: click.Context, _result: object) -> None:
    if context.invoked_subcommand in _ABOUT_MEMORIES:
        home = Home.from_environment()
        for problem in markdown.problems(home, Database(home)):
            warn(problem)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        cli()
    except (MemshareError, OSError, sqlite3.Error) as error:
        sys.exit(f"Error: {harmless(str(error))}")
