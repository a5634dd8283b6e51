"""Find past sessions, and what is known about a topic."""

import os

import click

from memshare.cli.memories import say_items
from memshare.cli.output import json_option, say, say_dim, say_json, say_table
from memshare.cli.work import say_entry
from memshare.display import local_time, shortened
from memshare.hosts.registry import title_for
from memshare.server.api import finding, server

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
    found = server.call(finding.find_sessions, " ".join(query), os.getcwd(), all_projects, limit)
    if as_json:
        say_json(found)
    elif not found:
        say("No session was found." + ("" if all_projects else " --all-projects looks beyond this project."))
    else:
        for session in found:
            _say_session(session, all_projects)


@click.command()
@click.argument("topic_or_path", nargs=-1, required=True)
@json_option
def about(topic_or_path: tuple[str, ...], as_json: bool) -> None:
    """Show the current decisions, lessons, open work, commits and sessions on a topic or a file.

    Example: memshare about payments/refunds.py
    """
    page = server.call(finding.about, " ".join(topic_or_path), os.getcwd())
    if as_json:
        say_json(page)
        return
    items = {"Decisions": page["decisions"], "Lessons": page["lessons"], "Other memories": page["other_memories"]}
    if not any([*items.values(), page["open"], page["commits"], page["sessions"]]):
        say(f"Nothing is known about {page['path'] or page['topic']}. `memshare search` also lists weak matches.")
    for heading, listed in (items | {"Commits": page["commits"]}).items():
        if listed:
            say(heading)
            say_items(listed, names_projects=any(item["project"] not in (None, page["project"]) for item in listed))
            say()
    if page["open"]:
        say("Open work")
        for entry in page["open"]:
            say_entry(entry, names_project=False)
    if page["sessions"]:
        say("Sessions")
        for session in page["sessions"]:
            _say_session(session, names_project=False)


def _say_session(session: finding.FoundSession, names_project: bool) -> None:
    heading = [
        local_time(session["start"]),
        session["project"] if names_project else None,
        title_for(None, session["agent"] or ""),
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
