import os

import click

from memshare.cli import agreements, connect, status_line
from memshare.cli.options import Choice
from memshare.cli.output import say, say_heading, say_lines
from memshare.cli.progress import progress
from memshare.display import count, local_time, shortened
from memshare.errors import MemshareError
from memshare.forget.purge import purge as purge_data
from memshare.home import Home, cache_folder
from memshare.hosts.base import NO_BACKFILL
from memshare.hosts.installer import hooks
from memshare.hosts.installer.setup import Setup, found, left_behind
from memshare.hosts.installer.steps import Plan
from memshare.hosts.registry import DEFAULT, OTHERS
from memshare.server import remote
from memshare.server.api import introduction, server
from memshare.settings import Settings
from memshare.system import waiting

_PATIENCE_SECONDS = 30  # A hook gives up within seconds, which a first start on a busy machine can exceed.


@click.command(
    help=f"Connect memshare to {DEFAULT.title}, prepare the model and start reading your history. Safe to repeat."
)
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@click.option(NO_BACKFILL.flag, is_flag=True, help=NO_BACKFILL.help)
@click.option(
    "--scope",
    type=Choice(["user", "project"]),
    default="user",
    help="For all projects (the default), or for this folder alone, in its local settings.",
)
@agreements.option
def install_hooks(dry_run: bool, no_backfill: bool, scope: str, agrees: bool | None) -> None:
    home = Home.from_environment()
    setup, settings = DEFAULT.setup(home, {"scope": scope}), Settings.current(home)
    if dry_run:
        connect.require_lasting_environment()
        say_lines(Plan(setup.edits()).preview())
        history = count(0 if no_backfill else len(setup.history()), "past conversation")
        say(f"Would prepare the model {settings.model} and read {history} into {home.root}.")
        agreements.say_what_is_sent(home)
        return

    connect.install(setup, backfill=not no_backfill)
    was_running = server.running_pid(home)
    try:
        setup.require_working()
        _try_prompt_hook(setup)
        say(f"The hooks work. From now on conversations are kept in {home.root}, with secrets masked.")
        say(f"`memshare statusline on` shows memshare's state under {DEFAULT.title}'s prompt.")
        for host in OTHERS:
            if not host.is_connected(home) and found(host, home):
                say(f"{host.title} is installed too. `{host.command}` gives it the same memory.")
    finally:  # The history is being read, whether or not the hooks work.
        agreements.say_what_is_sent(home)
        agreements.ask_about_transcripts(home, [] if no_backfill else setup.history(), agrees)
        if not was_running:  # It was started only for this, with this shell's variables.
            server.stop(home)
    _introduce(has_history=bool(was_running))


def _try_prompt_hook(setup: Setup) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "MEMSHARE_DISABLE"}
    if not hooks.is_answered(setup.prompt_command(), environment):
        remote.call(remote.ping)  # A hook hides why it failed. This raises the reason if the server does not start.
        if not waiting.until(lambda: hooks.is_answered(setup.prompt_command(), environment), _PATIENCE_SECONDS):
            log = setup.home.log
            raise MemshareError(f"The hooks are installed, but get no answer. See `memshare doctor` and {log}.")


def _introduce(has_history: bool) -> None:
    """End with what is known so far, and something to try."""
    with progress("Reading your history"):
        known = remote.call(introduction.introduce, os.getcwd()) if has_history else None
    if known and (known["sessions"] or known["commits"]):
        counts = [count(known["sessions"], "conversation"), count(known["commits"], "commit")]
        read = " and ".join(each for each in counts if not each.startswith("0"))
        rest = " so far. `memshare status` shows how far it is" if known["is_reading"] else ""
        say_heading("What memshare already knows")
        say(f"  It has read {read} in {count(known['projects'], 'project')}{rest}.")
    elif known and known["is_reading"]:
        say("Your history is still being read. `memshare status` shows how far it is.")
    if trial := known and known["trial"]:
        lead = "Your latest work" if trial["source"] == "session" else "One of the commits"
        say(f"  {lead}, on {local_time(trial['time'])[:10]}: “{shortened(' '.join(trial['excerpt'].split()), 160)}”")
        say_heading("Try it")
        say(f"  Start {DEFAULT.title} in {trial['folder']}, and ask:\n\n    {trial['question']}")
    else:
        say_heading("Try it")
        say(f"  Work on something with {DEFAULT.title}. Then start a new session in the same folder, and ask:")
        say(f"\n    {introduction.WHERE_IT_STANDS}")


@click.command(help=f"Disconnect memshare from {DEFAULT.title} and stop its server. The data stays.")
@click.option("--purge", is_flag=True, help="Also disconnect other agents, and delete all that memshare has stored.")
@click.option("--yes", is_flag=True, help="Do not ask before purging.")
def uninstall_hooks(purge: bool, yes: bool) -> None:
    home = Home.from_environment()
    if purge and not yes:
        click.confirm(f"Delete all that memshare has stored in {home.root}?", abort=True)
    say_lines(DEFAULT.setup(home).disconnect(remote.client()))
    for host in OTHERS:
        if host.is_connected(home) and not purge:
            say(f"{host.title} is still connected. `{host.undo_command}` ends that.")
        elif host.is_connected(home) or left_behind(host, home):
            say_lines(host.setup(home).disconnect(remote.client()))
    if server.stop(home):
        say("Stopped the server.")
    if purge:
        left = ", ".join(path.name for path in purge_data(home))
        say(f"Deleted the data in {home.root}. The model stays in {cache_folder()}.")
        if left:
            say(f"Files that memshare did not make stay there, in: {left}.")
    elif home.database.exists():
        say(f"Your data stays in {home.root}.")


@click.command(
    help=f"""Print one line about this project's memory, or put it under {DEFAULT.title}'s prompt.

    `on` makes it the status line there, unless you have one of your own, and `off` takes it out. It never starts the
    server.
    """
)
@click.argument("action", type=Choice(["on", "off"]), required=False)
def statusline(action: str | None) -> None:
    if action == "on":
        connect.require_lasting_environment()
    if action:
        say_lines(DEFAULT.switch_status_line(Home.from_environment(), action == "on"))
    else:
        status_line.show()
