from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from memshare.cli.options import json_option
from memshare.cli.output import say, say_json, warn
from memshare.cli.progress import run_with_progress
from memshare.errors import MemshareError
from memshare.hosts.registry import HOSTS
from memshare.server import remote

if TYPE_CHECKING:
    from memshare.server.api import forgetting

_AGENTS = {f"--{host.name}": host for host in HOSTS.values() if host.project}  # Each has a project of its own.


@click.command(
    params=[
        click.Option([flag, "agent"], flag_value=host.project, help=f"All that has come from {host.title} so far.")
        for flag, host in _AGENTS.items()
    ]
)
@click.argument("ids", nargs=-1)
@click.option("--matching", metavar="TEXT", help="Every passage and memory in view here that contains TEXT.")
@click.option("--session", metavar="ID", help="All that one session has said so far.")
@click.option("--project", is_flag=True, help="All that was said in this project so far.")
@click.option("--dry-run", is_flag=True, help="List all that would be erased, and erase nothing.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def forget(
    ids: tuple[str, ...],
    matching: str | None,
    session: str | None,
    project: bool,
    agent: str | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Erase text from every file that memshare owns. This cannot be undone.

    IDS are as recall and search print them. All that would go is listed first, and then you are asked. Ids
    need no answer if they take nothing else, or if there is no terminal to ask on.

    Example: memshare forget p81c0d4
    """
    choices: dict[forgetting.How, list[str]] = {
        "ids": list(ids),
        "matching": [] if matching is None else [os.getcwd(), matching],
        "session": [] if session is None else [session],
        "project": [os.getcwd()] if project else [],
        "project_id": [agent] if agent else [],
    }
    chosen = [how for how, values in choices.items() if values]
    if len(chosen) != 1:
        raise click.UsageError(f"Give ids, or one of --matching, --session, --project, {', '.join(_AGENTS)}.")
    how, values = chosen[0], choices[chosen[0]]
    result = run_with_progress(remote.forget, how, values, preview=dry_run or not yes)
    if dry_run:
        if as_json:
            say_json({**_counts(result), "items": result["items"]})
        else:
            _list(result["items"], how, to_stderr=False)
        for place in result["left"]:
            warn(place)
        return
    while not result["is_done"]:
        must_ask = not ids or (sys.stdin.isatty() and len(result["items"]) > len(ids))
        if must_ask or not as_json:
            _list(result["items"], how, to_stderr=as_json)
        if must_ask and result["items"] and not ask("Forget this for good?"):
            advice = "" if sys.stdin.isatty() else " Add --yes to go ahead without a question."
            raise MemshareError(f"Nothing was forgotten.{advice}")
        result = run_with_progress(remote.forget, how, values, preview=False, shown=result["id"])
        if not result["is_done"]:
            warn("What would go has changed, so nothing was forgotten yet. This is the list now.")
    _report(result, as_json)


def ask(question: str) -> bool:
    """Return the answer, which is no if there is nobody to give one."""
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo(err=True)
        return False


def say_items(items: list[forgetting.Listed], to_stderr: bool) -> None:
    for item in items:
        label = ", ".join(filter(None, (item["kind"], item["id"], item["project"])))
        say(f"  [{label}] {' '.join(item['text'].split())}", err=to_stderr)


def _unlisted(how: str) -> str:
    """Describe what the forget also covers, but cannot list because it is not stored here yet."""
    where = "until now, in unread history or on another machine"
    if how not in ("ids", "matching"):
        return f"anything else that the {how.removesuffix('_id')} has said {where}"
    return f"word-for-word copies that were said {where}"


def _list(items: list[forgetting.Listed], how: str, to_stderr: bool) -> None:
    say_items(items, to_stderr)
    if items:
        say(f"  and {_unlisted(how)}", err=to_stderr)


def _report(result: forgetting.Forgetting, as_json: bool) -> None:
    for problem in (result["unpublished"], *result["left"]):
        warn(problem)
    if as_json:
        say_json(_counts(result))
    elif result["items"]:
        say(f"Forgot {result['extent']}.")
        if any(item["kind"] != "commit message" for item in result["items"]):
            say("The agent's own transcript is not memshare's to erase, and still has it. It will not be read again.")
    else:
        say("Nothing matched, so nothing was forgotten.")


def _counts(result: forgetting.Forgetting) -> dict[str, Any]:
    return {"forgotten": result["count"], "memories": result["memories"], "left": result["left"]}
