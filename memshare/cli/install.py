import os
import sys
from pathlib import Path

import click

from memshare.cli import agreements, connect, llm_use
from memshare.cli.output import say, say_lines
from memshare.display import count
from memshare.errors import MemshareError
from memshare.forget.purge import purge as purge_data
from memshare.home import Home, cache_folder
from memshare.hosts.base import NO_BACKFILL
from memshare.hosts.installer import hooks
from memshare.hosts.installer.setup import Setup, found, left_behind
from memshare.hosts.installer.steps import Plan
from memshare.hosts.registry import DEFAULT, OTHERS
from memshare.server.api import server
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
    type=click.Choice(["user", "project"]),
    default="user",
    help="For all projects (the default), or for this folder alone, in its local settings.",
)
@agreements.option
def install_hooks(dry_run: bool, no_backfill: bool, scope: str, agrees: bool | None) -> None:
    home = Home.from_environment()
    setup, settings = DEFAULT.setup(home, {"scope": scope}), Settings.current(home)
    if dry_run:
        say_lines(Plan(setup.edits()).preview())
        history = count(0 if no_backfill else len(setup.history()), "past conversation")
        say(f"Would prepare the model {settings.model} and read {history} into {home.root}.")
        llm_use.say_spend(settings)
        return

    has_model = connect.install(setup, backfill=not no_backfill)
    say(f"The model {settings.model} is ready in {cache_folder()}." if has_model else "Recall goes by keyword alone.")
    say(f"From now on conversations are kept in {home.root}, with secrets masked.")
    llm_use.say_spend(settings)
    agreements.ask_about_transcripts(home, [] if no_backfill else setup.history(), agrees)
    say(f"To see memshare under {DEFAULT.title}'s prompt, run `memshare statusline on`.")
    for host in OTHERS:
        if not host.is_connected(home) and found(host, home):
            say(f"{host.title} is installed too. `{host.command}` gives both agents one memory.")
    if any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents):
        say(f"The hooks run {sys.prefix}, which is in a cache and can vanish. Use `uv tool install`, not `uvx`.")
    setup.require_working()
    _try_prompt_hook(setup)
    say("The prompt hook was run, and the server answered it.")


def _try_prompt_hook(setup: Setup) -> None:
    home, environment = setup.home, {name: value for name, value in os.environ.items() if name != "MEMSHARE_DISABLE"}
    was_running = server.running_pid(home)
    try:
        if not hooks.is_answered(setup.prompt_command(), environment):
            server.call(server.ping)  # A hook hides why it failed. This raises the reason if the server does not start.
            if not waiting.until(lambda: hooks.is_answered(setup.prompt_command(), environment), _PATIENCE_SECONDS):
                raise MemshareError(
                    f"The hooks are installed, but get no answer. See `memshare doctor` and {home.log}."
                )
    finally:
        if not was_running:  # It was started only for this, with this shell's variables.
            server.stop(home)


@click.command(help=f"Disconnect memshare from {DEFAULT.title} and stop its server. The data stays.")
@click.option("--purge", is_flag=True, help="Also disconnect other agents, and delete all that memshare has stored.")
@click.option("--yes", is_flag=True, help="Do not ask before purging.")
def uninstall_hooks(purge: bool, yes: bool) -> None:
    home = Home.from_environment()
    if purge and not yes:
        click.confirm(f"Delete all that memshare has stored in {home.root}?", abort=True)
    say_lines(DEFAULT.setup(home).disconnect(server.client()))
    for host in OTHERS:
        if host.is_connected(home) and not purge:
            say(f"{host.title} is still connected. `{host.undo_command}` ends that.")
        elif host.is_connected(home) or left_behind(host, home):
            say_lines(host.setup(home).disconnect(server.client()))
    if server.stop(home):
        say("Stopped the server.")
    if purge:
        left = ", ".join(path.name for path in purge_data(home))
        say(f"Deleted the data in {home.root}. The model stays in {cache_folder()}.")
        if left:
            say(f"Files that memshare did not make stay there, in: {left}.")
    elif home.database.exists():
        say(f"Your data stays in {home.root}.")
