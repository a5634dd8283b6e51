from __future__ import annotations

from typing import TYPE_CHECKING, Final

import click

from memshare.cli import agreements
from memshare.cli.options import json_option
from memshare.cli.output import say, say_json, warn
from memshare.cli.progress import run_with_progress
from memshare.cli.status import read_by_rules
from memshare.display import count
from memshare.distill.queue import RECENT_DAYS
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts.registry import DEFAULT, HOSTS
from memshare.llm import claude as backend
from memshare.server import remote
from memshare.store.database import Database

if TYPE_CHECKING:
    from memshare.server.api import distilling

_LISTED = 20
_ACTIONS: Final = ("added", "reinforced", "refined", "superseded")


@click.command()
@click.option("--dry-run", is_flag=True, help="Say what would be read and sent. Call no model, and store no memory.")
@click.option("--history", is_flag=True, help=f"Send text older than {RECENT_DAYS} days to the model too.")
@agreements.option
@json_option
def distill(dry_run: bool, history: bool, agrees: bool | None, as_json: bool) -> None:
    """Distil new conversation into memories now. The server does this each hour, and when a session ends."""
    home = Home.from_environment()
    backend.record_client(Database(home))
    if not dry_run:
        run_with_progress(remote.ingest, paths=[], wait=True)  # The question is about all that is stored.
        agreements.ask_about_stored(home, DEFAULT.name, agrees)
    from_shell = {name: value for host in HOSTS.values() for name, value in host.shell_variables(home).items()}
    result = run_with_progress(remote.distill, history=history, dry_run=dry_run, from_shell=from_shell)
    for warning in result["warnings"]:
        warn(warning)
    is_held_up = result["capped"] or result["warnings"]
    if as_json:
        say_json({key: value for key, value in result.items() if key != "warnings"})
    elif result["new"] or (not result["failure"] and (result["sessions"] or not is_held_up)):
        _say_distilled(result, dry_run)
    if result["withheld"] and not as_json:
        say(read_by_rules(result["withheld"]))
    if result["capped"] and not as_json:
        say("The rest waits until tomorrow: the daily cap (daily_calls, daily_chars) is reached.")
    if result["failure"]:
        raise MemshareError(f"{result['failure']} The text stays queued.")


def _say_distilled(result: distilling.Distilled, dry_run: bool) -> None:
    if not result["sessions"]:
        say("There is nothing new to distil.")
        return
    reader = f"{count(result['calls'], 'call')} to {result['backend']} ({count(result['characters'], 'character')})"
    reading = f"{count(result['sessions'], 'session')} with {reader if result['calls'] else 'the rules'}"
    if dry_run:
        say(f"Would read {reading}." + (" The rules find:" if result["new"] else ""))
    else:
        counts = [f"{result[action]:,} {action}" for action in _ACTIONS if result[action]]
        say(f"Read {reading}. Memories: {', '.join(counts) or 'no change'}.")
    for text in result["new"][:_LISTED]:
        say(f"  + {text}")
    if len(result["new"]) > _LISTED:
        say(f"  and {len(result['new']) - _LISTED:,} more")
    if dropped := result["dropped"]:
        say(f"Dropped {count(len(dropped), 'statement')}:")
        for each in dropped[:_LISTED]:
            say(f"  - {each['text'] or '…'} ({each['reason']})")
