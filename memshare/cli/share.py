from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memshare import files
from memshare.cli.forget import ask, say_items
from memshare.cli.options import Choice, json_option
from memshare.cli.output import say, say_dim, say_json, say_lines, say_result, warn
from memshare.cli.progress import run_with_progress
from memshare.display import count, shortened
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.privacy.policy import Policy
from memshare.server import remote
from memshare.store.database import Database
from memshare.store.kinds import SCOPES
from memshare.sync import address

if TYPE_CHECKING:
    from memshare.server.api import importing

_MANY, _VERY_MANY = 50, 200  # Memories in one import.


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
        remote.call(remote.stop_syncing)
        say_result({"hub": None}, "Syncing is off. What is in the hub stays there.", as_json)
        return
    known = address.read(home)
    hub = address.from_shell(uri, known)
    if not hub.is_s3 and Path(hub.uri).resolve().is_relative_to(home.root.resolve()):
        raise MemshareError(f"The hub cannot be in {home.root}. Give a folder that your other machines can reach.")
    if uri and not hub.is_s3:
        Path(hub.uri).mkdir(parents=True, exist_ok=True)
    result = run_with_progress(remote.sync, hub.uri, hub.variables)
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
@click.argument("action", type=Choice(["share", "unshare", "join", "leave"]), required=False)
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
    result = remote.call(remote.manage_team, folder=os.getcwd(), action=action, ids=list(ids))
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
    """Write the memories, their history and the conversations as JSON Lines, to FILE or to standard output.

    An excluded project is left out, and named as excluded.
    """
    from memshare.sync import exports  # Pydantic is slow to import.

    home, target = Home.from_environment(), files.real(file) if file and str(file) != "-" else None
    if target and target.is_relative_to(files.real(home.root)):
        raise MemshareError(
            f"An export cannot go into {home.root}, where it could replace the data. Give another file."
        )
    if file and target and not file.exists() and not os.access(target.parent, os.W_OK):
        raise MemshareError(f"{target.parent} is no folder that you can write to.")
    remote.call(remote.ping)  # Any request makes the server read edits in the Markdown files.
    lines = exports.lines(Policy(home, Database(home), dict(os.environ)))
    if file and target and (file.is_file() or not file.exists()):
        files.replace(file, b"".join(lines))
        say(f"Exported to {file}. It is not encrypted.")
    else:  # A pipe or a device must not be replaced.
        with click.open_file(file or "-", "wb") as stream:
            stream.writelines(lines)
            stream.flush()  # Here, click ends quietly if the reader has gone.


@click.command("import")
@click.argument("file", required=False, type=click.Path(exists=True, resolve_path=True))
@click.option("--scope", type=Choice(SCOPES), help="For notes (default: project) and the plugin's rows (user).")
@click.option("--dry-run", is_flag=True, help="List what would be added and erased, and change nothing.")
@click.option("--yes", is_flag=True, help="Do not ask first, even if the file's forgets erase something.")
@click.option("--undo", is_flag=True, help="Take back the last import.")
@json_option
def import_file(file: str | None, scope: str | None, dry_run: bool, yes: bool, undo: bool, as_json: bool) -> None:
    """Take in an export of memshare or of memory-lancedb-pro, Markdown notes, or a folder of notes. Safe to repeat.

    You are asked before a large import, and before an export's forgets erase anything here.

    Example: memshare import docs/decisions --dry-run
    """
    if undo == bool(file) or (undo and (dry_run or scope)):
        raise click.UsageError("Give a file or a folder, or --undo alone.")
    if not file:
        _undo_import(as_json)
        return
    files.require_utf8(file)
    preview = run_with_progress(remote.preview_import, file, os.getcwd(), scope)
    if dry_run:
        _say_preview(preview, as_json)
        return
    if not yes:
        _confirm_size(preview)
    shown = preview["id"] if preview["erased"] and _may_erase(preview, yes) else ""
    result = run_with_progress(remote.import_file, file, os.getcwd(), scope, shown)
    say_result(result, f"Imported {_counted(result)}.", as_json)
    for exclusion in preview["exclusions"]:
        say(f"{exclusion} is now excluded here too. `memshare exclude --remove` takes it off the list.", err=as_json)
    if preview["erased"] and not shown:
        warn("The file's forgets were not imported, and nothing was erased. With --yes they would be.")
    if result["memories"] > _MANY:
        say("`memshare import --undo` takes this back.", err=as_json)


def _say_preview(preview: importing.Preview, as_json: bool) -> None:
    if as_json:
        lists = {"new": preview["memories"], "erased": preview["erased"], "excluded": preview["exclusions"]}
        say_json({**preview["counts"], **lists})
        return
    say_lines(f"  {' '.join(text.split())}" for text in preview["memories"])
    say(f"Would import {_counted(preview['counts'] | {'forgotten': 0})}.")
    say_lines(f"Would exclude {exclusion}." for exclusion in preview["exclusions"])
    if preview["erased"]:
        say("The file's forgets would erase:")
        say_items(preview["erased"], to_stderr=False)


def _confirm_size(preview: importing.Preview) -> None:
    """Ask about many memories on a terminal, and about very many notes anywhere. A script may restore an export."""
    number = preview["counts"]["memories"]
    if (number > _MANY and sys.stdin.isatty()) or (number > _VERY_MANY and not preview["is_export"]):
        for text in preview["memories"][:: number // 5][:5]:
            say(f"  {shortened(' '.join(text.split()), 110)}", err=True)
        if not ask(f"Add {count(number, 'memory', 'memories')} like these?"):
            raise MemshareError("Nothing was imported. --dry-run lists them all, and --yes goes ahead unasked.")


def _may_erase(preview: importing.Preview, yes: bool) -> bool:
    say("The file says that this was forgotten:", err=True)
    say_items(preview["erased"], to_stderr=True)
    return yes or ask("Erase it here too, for good?")


def _undo_import(as_json: bool) -> None:
    result = run_with_progress(remote.undo_import)
    counted = _counted(result | {"forgotten": 0}).replace("nothing new", "nothing")
    say_result(result, f"Took back {counted}.", as_json)
    if result["synced"]:
        warn("The import had been synced, so its memories are archived, and any conversations and summaries stay.")


def _counted(counts: dict[str, int]) -> str:
    nouns = {"memories": "memory", "summaries": "summary", "messages": "message"}
    parts = [count(counts[plural], noun, plural) for plural, noun in nouns.items() if counts[plural]]
    forgotten = f"; erased {count(counts['forgotten'], 'item')} forgotten elsewhere" if counts["forgotten"] else ""
    return (", ".join(parts) or "nothing new") + forgotten
