from __future__ import annotations

from typing import TYPE_CHECKING

import click

from memshare.cli.options import Choice, json_option
from memshare.cli.output import say, say_dim, say_json, say_result
from memshare.cli.progress import progress
from memshare.display import count, local_time
from memshare.dream.headings import HEADINGS
from memshare.dream.status import described
from memshare.home import Home
from memshare.llm import claude as backend
from memshare.server import remote
from memshare.settings import Settings
from memshare.store.database import Database

if TYPE_CHECKING:
    from memshare.server.api import dreaming

_LISTED = 20


@click.command()
@click.argument("action", type=Choice(["status", "on", "off", "undo", "accept", "reject"]), required=False)
@click.option("--force", is_flag=True, help="Do not wait for 24 hours and 5 sessions since the last dream.")
@click.option("--dry-run", is_flag=True, help="Print the changes. Call no language model, and write nothing.")
@json_option
def dream(action: str | None, force: bool, dry_run: bool, as_json: bool) -> None:
    """Consolidate the memories now. The server does this each night. That no dream is due is no failure.

    \b
    status   the schedule, the gates, the policy and the last result
    on, off  switch the nightly run
    undo     reverse the last dream that changed a memory
    accept   go ahead with a dream that was held back for changing too much
    reject   keep those memories as they are
    """
    if action and (force or dry_run):
        raise click.UsageError(f"--force and --dry-run do not go with {action}.")
    home = Home.from_environment()
    if action in ("status", "on", "off"):
        if action != "status":
            remote.call(remote.switch_dreaming, on=action == "on")
        status = remote.call(remote.dream_status)
        say_result(status, described(status), as_json)
    elif action == "undo":
        result = remote.call(remote.undo_dream)
        text = f"Reversed {count(result['reversed'], 'change')} of the dream of {local_time(result['time'])}."
        if result["left"]:
            text += f"\n{count(result['left'], 'more was', 'more were')} left, since those memories have changed since."
        say_result(result, text, as_json)
    elif action == "reject":
        result = remote.call(remote.reject_dream)
        say_result(result, f"Kept {count(result['kept'], 'memory', 'memories')} as before.", as_json)
    else:
        backend.record_client(Database(home))
        with progress("Dreaming"):
            dreamt = remote.call(remote.accept_dream) if action else remote.call(remote.dream, force, dry_run)
        if as_json:
            say_json(dreamt)
        else:
            _say_dream(dreamt, home, dry_run)


@click.command()
@click.option("--apply", is_flag=True, help="Promote those that pass every gate.")
@json_option
def promote(apply: bool, as_json: bool) -> None:
    """List the memories that prompts have recalled lately, with how near each is to promotion."""
    candidates = remote.call(remote.promote, apply=apply)
    if as_json:
        say_json(candidates)
        return
    if not candidates:
        say("There are no candidates. A memory becomes one when a prompt recalls it.")
    settings = Settings.current(Home.from_environment())
    needs = {
        "score": f"a score of {settings.promote_score}",
        "recalls": count(settings.promote_recalls, "recall"),
        "queries": count(settings.promote_queries, "different prompt"),
        "statement": "to be a whole statement",
        "current": "not to be stale",
    }
    for memory in candidates:
        verdict = "promoted" if memory["promoted"] else "ready: --apply promotes it"
        verdict = f"needs {', '.join(needs[gate] for gate in memory['misses'])}" if memory["misses"] else verdict
        uses = f"{count(memory['recalls'], 'recall')} by {count(memory['queries'], 'prompt')}"
        say_dim(f"{memory['id']} · score {memory['score']:.2f} · {uses} · {verdict}")
        say(memory["text"])
        say_dim(", ".join(f"{name} {value:.2f}" for name, value in memory["signals"].items()) + "\n")


def _say_dream(result: dreaming.Dreamt, home: Home, dry_run: bool) -> None:
    if result["obstacle"]:
        say(f"No dream is due. {result['obstacle']} --force dreams anyway.")
    if result["outcome"] == "skipped":
        return
    notes = [*result["changes"], *result["notes"]]
    for note in (note for note in notes if note["kind"] == "diary"):
        say(note["text"] + "\n")
    for kind, heading in HEADINGS.items():
        if texts := [note["text"] for note in notes if note["kind"] == kind]:
            shown = texts if dry_run else texts[:_LISTED]
            say_dim(heading)
            rest = f"  and {len(texts) - len(shown):,} more\n" if shown != texts else ""
            say("".join(f"  {text}\n" for text in shown) + rest)
    changes = count(len(result["changes"]), "change")
    if dry_run:
        say(f"A dream would {'propose' if result['outcome'] == 'proposed' else 'make'} {changes}. Nothing was written.")
    elif result["outcome"] == "proposed":
        say(f"Held back {changes}. They are listed in {home.dreams / 'PROPOSAL.md'}.")
    elif result["outcome"] == "quiet":
        say("Nothing is new since the last dream, and nothing was changed.")
    else:
        say(f"Made {changes}. The diary is {home.dreams / 'DREAMS.md'}.")
