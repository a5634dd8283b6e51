from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from memshare.cli.options import json_option
from memshare.cli.output import say, say_json, say_table, warn
from memshare.display import count, local_time, printable
from memshare.errors import MemshareError
from memshare.server import remote

if TYPE_CHECKING:
    from memshare.llm.spend import WithheldCount
    from memshare.server.api.status import Syncing
    from memshare.server.api.usage import Usage


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what is stored and still to be read, and how memshare has helped at what cost."""
    if not (answer := remote.client().peek(remote.report_status)):
        from memshare.server.api.status import from_files

        answer = from_files()
    report, hosts = answer["status"], answer["hosts"]
    for problem in answer["problems"]:
        warn(problem)
    if as_json:
        say_json({**report, **{name: status and status[0] for name, status in hosts.items()}})
        return
    pending, recalls, distilling = report["pending"], report["last_day"], report["distill"]
    waiting = f"{count(pending['transcripts'], 'transcript')} to read, {count(pending['passages'], 'passage')} to embed"
    stored = f"{count(report['passages'], 'passage')} from {count(report['sessions'], 'session')}"
    calls = f"{distilling['calls_today']:,} of {count(distilling['daily_calls'], 'call')}"
    characters = f"{distilling['chars_today']:,} of {count(distilling['daily_chars'], 'character')}"
    choices = f"{distilling['choices_today']:,} of {count(distilling['daily_choices'], 'choice')}"
    process = report["server"]
    rows = {
        "state": "paused" if report["paused"] else str(report["failure"] or "on"),
        "stored": f"{stored} in {count(report['projects'], 'project')}",
        "memories": f"{report['memories']:,} current; {count(distilling['waiting'], 'session')} to distil",
        "llm": distilling["failure"] or f"{distilling['llm']}; today {calls}, {characters}, {choices}",
        **({"by rules": read_by_rules(distilling["withheld"])} if distilling["withheld"] else {}),
        "pending": waiting if any(pending.values()) else "nothing",
        "last day": f"recalled for {recalls['recalled']:,} of {count(recalls['prompts'], 'prompt')}",
        "helped": _benefit(report["last_30_days"]),
        "cost": _cost(report["last_30_days"]),
        "model": report["model"]["name"] + ("" if report["model"]["ready"] else " (recall goes by keyword)"),
        "server": f"running, pid {process['pid']}" if process else "not running; the next prompt starts it",
        **{name: "\n".join(status[1]) if status else "not connected" for name, status in hosts.items()},
        "sync": _last_sync(report["sync"]) if report["sync"] else "no hub",
        "data": report["home"],
    }
    say_table(rows.items(), ["dim", ""])


def _benefit(used: Usage) -> str:
    recalled = f"recalled for {used['recalled']:,} of {count(used['prompts'], 'prompt')}"
    hints = f"the next command worked after {used['hints_worked']:,} of {count(used['hints'], 'hint')}"
    return f"in 30 days, {recalled}; {hints}; agents opened {count(used['opened'], 'id')}"


def _cost(used: Usage) -> str:
    tokens = f"{count(used['tokens'], 'token')} in {count(used['calls'], 'call')} to the language model"
    estimate = f" ({used['estimated_tokens']:,} of them estimated from characters)" if used["estimated_tokens"] else ""
    return f"in 30 days, {count(used['characters'], 'character')} added to the agents' context; {tokens}{estimate}"


def read_by_rules(withheld: list[WithheldCount]) -> str:
    causes = "; ".join(f"{count(cause['sessions'], 'session')} {cause['reason']}" for cause in withheld)
    return f"The rules read what goes to no language model: {causes}."


def _last_sync(sync: Syncing) -> str:
    machines = count(sync["machines"] or 0, "machine")
    last = f"last at {local_time(sync['last'])}, {machines}" if sync["last"] else "not yet"
    return f"{sync['hub']}; {last}" + (f". {sync['failure']}" if sync["failure"] else "")


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the installation by running the real hook. Exits 1 if anything is wrong."""
    from memshare.home import Home
    from memshare.server.api.doctor import findings

    results = findings(Home.from_environment())
    if as_json:
        say_json(results)
    else:
        for finding in results:
            mark = click.style("ok  ", fg="green") if finding["ok"] else click.style("FAIL", fg="red")
            click.echo(f"{mark} {finding['check']:9} {printable(finding['message'])}")
    sys.exit(0 if all(finding["ok"] for finding in results) else 1)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The default is any free one.")
@click.option("--no-open", is_flag=True, help="Only print the address.")
def ui(port: int, no_open: bool) -> None:
    """See what is remembered and why it was recalled, and fix it, in your browser.

    It prints its address as the first line, and runs until Ctrl-C.
    """
    from memshare.server.api.browsing.projects import list_projects
    from memshare.web import app  # Both are slow to import.

    def announce(address: str) -> None:
        say(address)
        click.echo("The viewer runs until you press Ctrl-C. Whoever has that address can use it.", err=True)

    with suppress(MemshareError):  # The Health page says what is wrong.
        remote.call(list_projects, os.getcwd())  # This starts the server, so that the first page is quick.
    app.serve(port, announce, not no_open)
