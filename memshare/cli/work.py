from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import click

from memshare.cli.options import Command, json_option, period_options
from memshare.cli.output import say, say_dim, say_json, say_table
from memshare.display import local_time, shortened
from memshare.server import remote

if TYPE_CHECKING:
    from memshare.server.api.work import TimelineEntry

_LONGEST_FILES = 200


@click.command(cls=Command)
@period_options
@click.option("--branch", metavar="B", help="Only the work on this branch.")
@click.option("--open", "only_open", is_flag=True, help="List each unmerged branch with open work instead.")
@click.option("--all-projects", is_flag=True, help="Every project, not only this folder's.")
@json_option
def timeline(
    since: str | None, until: str | None, branch: str | None, only_open: bool, all_projects: bool, as_json: bool
) -> None:
    """Show what each session did and left open, oldest first. With no option, the last week of work.

    Example: memshare timeline --since yesterday
    """
    entries = remote.call(remote.timeline, os.getcwd(), since, until, branch, all_projects, only_open)
    if as_json:
        say_json(entries)
    elif not entries:
        say(
            ("No work is open." if only_open else "No work is recorded for that.")
            + ("" if all_projects else " --all-projects looks beyond this project.")
        )
    else:
        say_entries(entries, all_projects)


@click.command()
def briefing() -> None:
    """Print what a new session in this folder would be given."""
    block = remote.call(remote.preview_briefing, os.getcwd())
    say(block or "A new session here would get no briefing yet.", err=not block)


def say_entries(entries: Sequence[TimelineEntry], names_projects: bool) -> None:
    agents = remote.call(remote.labels, os.getcwd())["agents"]
    for entry in entries:
        _say_entry(entry, names_projects, agents)


def _say_entry(entry: TimelineEntry, names_project: bool, agents: Mapping[str, str]) -> None:
    heading = [
        local_time(entry["start"]),
        entry["project"] if names_project else None,
        agents.get(entry["agent"] or ""),
        entry["branch"],
        f"PR #{entry['pull_request']}" if entry["pull_request"] else None,
        f"a {entry['kind']}" if entry["kind"] != "work" else None,
        f"session {entry['session']}",
    ]
    say_dim(" · ".join(filter(None, heading)))
    rows = [("goal", entry["goal"]), *(("done", text) for text in entry["done"])]
    rows += [*(("open", text) for text in entry["open"]), ("conclusion", entry["conclusion"])]
    rows.append(("worktree", entry["worktree"] or ""))
    rows.append(("edited", shortened(", ".join(entry["files"]), _LONGEST_FILES)))
    say_table([(f"  {name}", text) for name, text in rows if text], ["dim", ""])
    say()
