import os
import sys
from functools import partial

import click

from memshare.cli.output import json_option, say, say_json, warn
from memshare.display import count
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.server import client
from memshare.share import unread
from memshare.store import recovery
from memshare.store.database import Database
from memshare.store.memories import OPENCLAW


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--matching", metavar="TEXT", help="Every passage and memory in view here that contains TEXT.")
@click.option("--session", metavar="ID", help="All that one session has said so far.")
@click.option("--project", is_flag=True, help="All that was said in this project so far.")
@click.option("--openclaw", is_flag=True, help="All that has come from OpenClaw so far.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def forget(
    ids: tuple[str, ...],
    matching: str | None,
    session: str | None,
    project: bool,
    openclaw: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Erase text from every file that memshare owns. This cannot be undone.

    IDS are as recall and search print them. The other forms show what they would erase, and ask.

    Example: memshare forget p81c0d4
    """
    choices = {
        "ids": list(ids),
        "matching": [] if matching is None else [os.getcwd(), matching],
        "session": [] if session is None else [session],
        "project": [os.getcwd()] * project + [OPENCLAW] * openclaw,
    }
    chosen = [how for how, values in choices.items() if values]
    if len(chosen) != 1 or (project and openclaw):
        raise click.UsageError("Give ids, or one of --matching, --session, --project and --openclaw.")
    home = Home.from_environment()
    run = partial(client.call, home, "forget", how=chosen[0], values=choices[chosen[0]])
    if not ids and not yes:
        preview = run(preview=True)
        _confirm(preview["count"], preview["examples"])
    result = run(preview=False)
    warn(result["unpublished"])
    for path in recovery.set_aside(home):
        warn(f"{path} cannot be changed, and may still hold the text. Delete it once you no longer need it.")
    if unread.problems(home, Database(home)):
        warn("A Markdown file that cannot be read is not rewritten, and may still hold the text.")
    forgotten, memories = result["count"], result["memories"]
    if as_json:
        say_json({"forgotten": forgotten, "memories": memories})
    elif forgotten:
        pieces = count(forgotten - memories, "piece")
        say(f"Forgot {count(memories, 'memory', 'memories')} and {pieces} of conversation.")
        say("The agent's own transcript is not memshare's to erase, and still has it. It will not be read again.")
    else:
        say("Nothing matched, so nothing was forgotten.")


def _confirm(count: int, examples: list[str]) -> None:
    if not count:
        return
    for example in examples:
        say(f"  {example[:110]}")
    if count > len(examples):
        say(f"  and {count - len(examples):,} more")
    try:
        click.confirm("Forget this for good?", abort=True, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise MemshareError("Nothing was forgotten. Add --yes to go ahead without a question.") from None
