import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from memshare import files
from memshare.cli.ingest import run_with_progress
from memshare.cli.output import json_option, say, say_json, warn
from memshare.display import count
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.server import client
from memshare.share.machines import address
from memshare.store.database import Database
from memshare.store.memories import SCOPES, Memories


@click.command()
@click.argument("uri", required=False)
@click.option("--off", is_flag=True, help="Stop syncing. What is in the hub stays there.")
@json_option
def sync(uri: str | None, off: bool, as_json: bool) -> None:
    """Share the memory between your machines, through a folder or s3://BUCKET/PREFIX. Then the server does so hourly.

    For S3, the AWS variables of this shell, or its AWS profile, give the keys, the region and the endpoint.
    """
    home = Home.from_environment()
    if off:
        if uri:
            raise click.UsageError("--off takes no URI.")
        client.call(home, "stop_syncing")
        say_json({"hub": None}) if as_json else say("Syncing is off. What is in the hub stays there.")
        return
    known = address.read(home)
    hub = address.from_shell(uri, known)
    if not hub.is_s3 and Path(hub.uri).resolve().is_relative_to(home.root.resolve()):
        raise MemshareError(f"The hub cannot be in {home.root}. Give a folder that your other machines can reach.")
    if uri and not hub.is_s3:
        Path(hub.uri).mkdir(parents=True, exist_ok=True)
    result = run_with_progress("sync", **asdict(hub))
    for table in result["waiting"]:
        warn(f"{table} in the hub is not whole yet. It is tried again at the next sync.")
    if as_json:
        say_json(result)
        return
    machines = count(result["machines"], "machine")
    say(f"Synced with {hub.uri}, the hub of {machines}. Sent {count(result['sent'], 'record')}.")
    say(f"Received {_counted(result['received'])}.")
    if hub != known and "AWS_SECRET_ACCESS_KEY" in hub.variables:
        say(f"For the hourly sync, this shell's keys are kept in {home.hub}. With AWS_PROFILE, only its name would be.")


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
def export(file: Path | None) -> None:
    """Write the memories, their history and the conversations as JSON Lines, to FILE or to standard output."""
    from memshare.share.machines import exports  # Pydantic is slow to import.

    home = Home.from_environment()
    client.call(home, "ping")  # Any request makes the server read edits in the Markdown files.
    lines = exports.lines(home, Memories(Database(home)))
    if file and str(file) != "-":
        files.replace(file, b"".join(lines))
        say(f"Exported to {file}. It is not encrypted.")
    else:
        sys.stdout.buffer.writelines(lines)


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, resolve_path=True))
@click.option("--scope", type=click.Choice(SCOPES), help="For notes (default: project) and the plugin's rows (user).")
@json_option
def import_file(file: str, scope: str | None, as_json: bool) -> None:
    """Take in an export of memshare or of memory-lancedb-pro, or Markdown notes. Safe to repeat."""
    result = run_with_progress("import", path=file, folder=os.getcwd(), scope=scope)
    say_json(result) if as_json else say(f"Imported {_counted(result)}.")


def _counted(counts: dict[str, Any]) -> str:
    nouns = {"memories": "memory", "summaries": "summary", "messages": "message"}
    parts = [count(counts[plural], noun, plural) for plural, noun in nouns.items() if counts[plural]]
    forgotten = f"; erased {count(counts['forgotten'], 'item')} forgotten elsewhere" * bool(counts["forgotten"])
    return (", ".join(parts) or "nothing new") + forgotten
