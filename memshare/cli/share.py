import os
import sys
from pathlib import Path

import click

from memshare import files
from memshare.cli.output import json_option, say, say_dim, say_json, say_result, warn
from memshare.cli.progress import run_with_progress
from memshare.display import count
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.privacy.policy import Policy
from memshare.server.api import server, syncing, teams
from memshare.store.database import Database
from memshare.store.memories import SCOPES
from memshare.sync import address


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
        server.call(syncing.stop_syncing)
        say_result({"hub": None}, "Syncing is off. What is in the hub stays there.", as_json)
        return
    known = address.read(home)
    hub = address.from_shell(uri, known)
    if not hub.is_s3 and Path(hub.uri).resolve().is_relative_to(home.root.resolve()):
        raise MemshareError(f"The hub cannot be in {home.root}. Give a folder that your other machines can reach.")
    if uri and not hub.is_s3:
        Path(hub.uri).mkdir(parents=True, exist_ok=True)
    result = run_with_progress(syncing.sync, hub.uri, hub.variables)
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
@click.argument("action", type=click.Choice(["share", "unshare", "join", "leave"]), required=False)
@click.argument("ids", nargs=-1)
@json_option
def team(action: str | None, ids: tuple[str, ...], as_json: bool) -> None:
    """Share chosen project memories through TEAM_MEMORY.md in the repository. With no action, list that file.

    \b
    share ID...    put these memories in the file, for you to commit
    unshare ID...  take them out
    join           recall what the file in this checkout says, and follow it
    leave          stop that
    """
    if bool(ids) != (action in ("share", "unshare")):
        raise click.UsageError("share and unshare take the ids of memories, and the other actions take none.")
    result = server.call(teams.manage_team, folder=os.getcwd(), action=action, ids=list(ids))
    if as_json:
        say_json(result)
        return
    if action == "leave":
        say("The team's memories are no longer recalled here.")
        return
    for line in result["memories"] if action in (None, "join") else ():
        change = ["differs from your own memory: share or unshare it"] if line["outdated"] else []
        say_dim(" · ".join([line["id"] or "added by hand", line["type"], *change]))
        say(line["text"] + "\n")
    advice = " Review the change, and commit it." if ids else ""
    say(f"{result['file']} has {count(len(result['memories']), 'memory', 'memories')}.{advice}")
    joined = result["joined"]
    say(f"You recall from {joined}." if joined else "`memshare team join` recalls what your teammates put there.")


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
def export(file: Path | None) -> None:
    """Write the memories, their history and the conversations as JSON Lines, to FILE or to standard output."""
    from memshare.sync import exports  # Pydantic is slow to import.

    home = Home.from_environment()
    server.call(server.ping)  # Any request makes the server read edits in the Markdown files.
    lines = exports.lines(Policy(home, Database(home), dict(os.environ)))
    if file and str(file) != "-":
        files.replace(file, b"".join(lines))
        say(f"Exported to {file}. It is not encrypted.")
    else:
        sys.stdout.buffer.writelines(lines)
        sys.stdout.buffer.flush()  # Here, click ends quietly if the reader has gone.


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, resolve_path=True))
@click.option("--scope", type=click.Choice(SCOPES), help="For notes (default: project) and the plugin's rows (user).")
@json_option
def import_file(file: str, scope: str | None, as_json: bool) -> None:
    """Take in an export of memshare or of memory-lancedb-pro, or Markdown notes. Safe to repeat."""
    files.require_utf8(file)
    result = run_with_progress(syncing.import_file, path=file, folder=os.getcwd(), scope=scope)
    say_result(result, f"Imported {_counted(result)}.", as_json)


def _counted(counts: dict[str, int]) -> str:
    nouns = {"memories": "memory", "summaries": "summary", "messages": "message"}
    parts = [count(counts[plural], noun, plural) for plural, noun in nouns.items() if counts[plural]]
    forgotten = f"; erased {count(counts['forgotten'], 'item')} forgotten elsewhere" if counts["forgotten"] else ""
    return (", ".join(parts) or "nothing new") + forgotten
