"""Find past sessions, and what is known about a topic."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import click

from memshare.cli.memories import say_items
from memshare.cli.options import json_option
from memshare.cli.output import say, say_dim, say_json, say_table
from memshare.cli.work import say_entries
from memshare.display import local_time, shortened
from memshare.server import remote

if TYPE_CHECKING:
    from memshare.server.api.finding import FoundSession

_LONGEST_MATCH = 240


@click.command()
@click.argument("query", nargs=-1)
@click.option("--all-projects", is_flag=True, help="Every project, not only this folder's.")
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True, help="The most sessions.")
@json_option
def sessions(query: tuple[str, ...], all_projects: bool, limit: int, as_json: bool) -> None:
    """Find sessions by topic, branch or file, and print the command that resumes each.

    The words may be anywhere in a session. With none, the latest sessions are listed.

    Example: memshare sessions refunds ledger.py
    """
    found = remote.call(remote.find_sessions, " ".join(query), os.getcwd(), all_projects, limit)
    if as_json:
        say_json(found)
    elif not found:
        say("No session was found." + ("" if all_projects else " --all-projects looks beyond this project."))
    else:
        _say_sessions(found, all_projects)


@click.command()
@click.argument("topic_or_path", nargs=-1, required=True)
@json_option
def about(topic_or_path: tuple[str, ...], as_json: bool) -> None:
    """Show the current decisions, lessons, open work, commits and sessions on a topic or a file.

    Example: memshare about payments/refunds.py
    """
    page = remote.call(remote.about, " ".join(topic_or_path), os.getcwd())
    if as_json:
        say_json(page)
        return
    items = {"Decisions": page["decisions"], "Lessons": page["lessons"], "Other memories": page["other_memories"]}
    if not any([*items.values(), page["open"], page["commits"], page["sessions"]]):
        say(f"Nothing is known about {page['path'] or page['topic']}. `memshare search` also lists weak matches.")
    for heading, listed in (items | {"Commits": page["commits"]}).items():
        if listed:
            say(heading)
            say_items(listed)
            say()
    if page["open"]:
        say("Open work")
        say_entries(page["open"], names_projects=False)
    if page["sessions"]:
        say("Sessions")
        _say_sessions(page["sessions"], names_projects=False)


def _say_sessions(found: Sequence[FoundSession], names_projects: bool) -> None:
    agents = remote.call(remote.labels, os.getcwd())["agents"]
    for session in found:
        _say_session(session, names_projects, agents)


def _say_session(session: FoundSession, names_project: bool, agents: Mapping[str, str]) -> None:
    heading = [
        local_time(session["start"]),
        session["project"] if names_project else None,
        agents.get(session["agent"] or ""),
        ", ".join(session["branches"]),
        f"session {session['session']}",
    ]
    say_dim(" · ".join(filter(None, heading)))
    match = session["match"] if session["match"] != session["goal"] else None
    rows = {"goal": session["goal"], "said": shortened(match or "", _LONGEST_MATCH)}
    say_table([(f"  {name}", text) for name, text in rows.items() if text], ["dim", ""])
    if session["resume"]:  # Outside the table, so that it is never wrapped.
        say(f"  {session['resume']}")
    say()
