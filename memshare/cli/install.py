import sys
from pathlib import Path

import click

from memshare.cli.output import say, say_lines
from memshare.cli.progress import ensure_model
from memshare.display import count
from memshare.distill.queue import RECENT_DAYS
from memshare.forget.purge import purge as purge_data
from memshare.home import Home, cache_folder
from memshare.hosts.claude_code import checks, install, plugin
from memshare.hosts.codex import connection as codex_connection
from memshare.hosts.codex import install as codex
from memshare.hosts.openclaw import connection
from memshare.hosts.openclaw import install as openclaw
from memshare.llm import claude as backend
from memshare.server.api import ingesting, server
from memshare.settings import Settings


@click.command()
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@click.option("--no-backfill", is_flag=True, help="Do not read the conversations that you have had so far.")
@click.option(
    "--scope",
    type=click.Choice(["user", "project"]),
    default="user",
    help="For all projects (the default), or for this folder alone, in .claude/settings.local.json.",
)
def install_hooks(dry_run: bool, no_backfill: bool, scope: str) -> None:
    """Connect memshare to Claude Code, prepare the model and start reading your history. Safe to repeat."""
    home = Home.from_environment()
    is_for_project = scope == "project" or (plugin.own() and not plugin.is_enabled_for_user())
    project, settings = Path.cwd() if is_for_project else None, Settings.current(home)
    planned = list(install.preview(home, project))  # An invalid file stops us before anything is changed.
    model, history = settings.model, [] if no_backfill else install.known_transcripts(project)
    if dry_run:
        say_lines(planned)
        say(f"Would prepare the model {model} and read {count(len(history), 'past conversation')} into {home.root}.")
        _say_spend(settings)
        return

    has_model = ensure_model(model)
    say_lines(install.install(home, project))
    say(f"The model {model} is ready in {cache_folder()}." if has_model else "Recall goes by keyword alone.")
    if history:
        server.call(ingesting.ingest, list(map(str, history)), wait=False)
        say(f"Reading {count(len(history), 'past conversation')}, newest first. `memshare status` shows how far it is.")
    say(f"From now on conversations are kept in {home.root}, with secrets masked.")
    _say_spend(settings)
    say("To see memshare under Claude Code's prompt, run `memshare statusline on`.")
    if not codex_connection.read(home) and codex_connection.is_installed():
        say("Codex is installed too. `memshare connect codex` gives both agents one memory.")
    if not connection.file_of(home).exists() and connection.is_installed():
        say("OpenClaw is installed too. `memshare connect openclaw` gives both agents one memory.")
    if any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents):
        say(f"The hooks run {sys.prefix}, which is in a cache and can vanish. Use `uv tool install`, not `uvx`.")
    _prove_hooks(home, project)


def _prove_hooks(home: Home, project: Path | None) -> None:
    was_running = server.running_pid(home)
    try:
        checks.prove(home, install.settings_for(project), lambda: server.call(server.ping))
    finally:
        if not was_running:  # It was started only for this, with this shell's variables.
            server.stop(home)
    say("The prompt hook was run, and the server answered it.")


def _say_spend(settings: Settings) -> None:
    cap = f"{count(settings.daily_calls, 'call')} and {count(settings.daily_chars, 'character')} a day"
    if settings.llm == "none":
        say("llm is none, so rules distil the memories and nothing leaves this machine.")
        say(f"With a language model, the cap would be {cap}.")
        return
    to_claude = f"Claude ({settings.llm_model or backend.DEFAULT_MODEL}) on the login that it took place with"
    reader = "the endpoint in llm_url" if settings.llm == "openai" else to_claude
    say(f"To distil memories, new conversation and the last {RECENT_DAYS} days' is sent to {reader}.")
    if settings.llm != "openai":
        say("These calls count against your Claude subscription, or are billed to your key.")
    say(f"The cap is {cap}. `memshare config set llm none` keeps everything on this machine.")


@click.command()
@click.option("--purge", is_flag=True, help="Also disconnect other agents, and delete all that memshare has stored.")
@click.option("--yes", is_flag=True, help="Do not ask before purging.")
def uninstall_hooks(purge: bool, yes: bool) -> None:
    """Disconnect memshare from Claude Code and stop its server. The data stays."""
    home = Home.from_environment()
    if purge and not yes:
        click.confirm(f"Delete all that memshare has stored in {home.root}?", abort=True)
    say_lines(install.uninstall(home))
    if purge and codex_connection.file_of(home).exists():
        say_lines(codex.uninstall(home))
    elif codex_connection.read(home):
        say("Codex is still connected. `memshare disconnect codex` ends that.")
    if purge and connection.file_of(home).exists():
        say_lines(openclaw.uninstall(home, server.client()))
    elif connection.file_of(home).exists():
        say("OpenClaw is still connected. `memshare disconnect openclaw` ends that.")
    if server.stop(home):
        say("Stopped the server.")
    if purge:
        left = ", ".join(path.name for path in purge_data(home))
        say(f"Deleted the data in {home.root}. The model stays in {cache_folder()}.")
        if left:
            say(f"Files that memshare did not make stay there, in: {left}.")
    elif home.database.exists():
        say(f"Your data stays in {home.root}.")
