import os
from dataclasses import asdict, replace
from urllib.parse import urlsplit

import click

from memshare.cli.output import say, say_lines
from memshare.cli.progress import ensure_model
from memshare.display import count
from memshare.distill.queue import RECENT_DAYS
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts.claude_code import accounts
from memshare.hosts.codex import checks, trust
from memshare.hosts.codex import install as codex
from memshare.hosts.openclaw import install as openclaw
from memshare.hosts.openclaw import links, operations, table
from memshare.hosts.openclaw.audience import Audience
from memshare.hosts.openclaw.config import Config
from memshare.hosts.openclaw.endpoint import Endpoint
from memshare.llm.claude import DEFAULT_MODEL
from memshare.server.api import ingesting, server
from memshare.settings import Settings
from memshare.store.database import Database

_agent = click.argument("agent", type=click.Choice(["codex", "openclaw"]))
_profile = click.option("--profile", metavar="NAME", help="OpenClaw's profile, if it is not the default one.")


@click.command()
@_agent
@click.option("--no-backfill", is_flag=True, help="Do not read the conversations that you have had in Codex so far.")
@_profile
@click.option("--publish/--no-publish", default=None, help="Put memories into memory-lancedb-pro's table.")
@click.option("--link-sessions/--no-link-sessions", default=None, help="Link session files for jsonl_distill.py.")
def connect(
    agent: str, no_backfill: bool, profile: str | None, publish: bool | None, link_sessions: bool | None
) -> None:
    """Share one memory with Codex or OpenClaw, in both directions.

    Safe to repeat. An option for OpenClaw stays as it was last given.

    Example: memshare connect codex
    """
    if agent == "codex":
        _refuse("OpenClaw", {"--profile": profile, "--publish": publish, "--link-sessions": link_sessions})
        _connect_codex(backfill=not no_backfill)
    else:
        _refuse("Codex", {"--no-backfill": no_backfill or None})
        _connect_openclaw(profile, publish, link_sessions)


@click.command()
@_agent
@_profile
def disconnect(agent: str, profile: str | None) -> None:
    """Undo `connect`. The agent's conversations stay stored. Codex's are still recalled, and OpenClaw's are not."""
    if agent == "codex":
        _refuse("OpenClaw", {"--profile": profile})
        say_lines(codex.uninstall(Home.from_environment()))
    else:
        say_lines(openclaw.uninstall(Home.from_environment(), server.client(), profile))


def _refuse(owner: str, options: dict[str, object]) -> None:
    for name, value in options.items():
        if value is not None:
            raise click.UsageError(f"{name} is only for {owner}.")


def _connect_codex(backfill: bool) -> None:
    home = Home.from_environment()
    settings, folder = Settings.current(home), codex.find(home)
    home.create()
    ensure_model(settings.model)
    say_lines(codex.install(home, folder))
    history = codex.known_rollouts(home) if backfill else []
    server.call(ingesting.ingest, list(map(str, history)), wait=False)  # Also shows that the server starts.
    if history:
        say(f"Reading {count(len(history), 'past rollout')}, newest first. `memshare status` shows how far it is.")
    say(
        f"Codex's conversations are kept in {home.root}, with secrets masked. They will be recalled in Claude Code and "
        "your other agents, and theirs in Codex, so each agent's provider sees lines that were said to another."
    )
    say(_where_conversations_go(settings, "Codex", accounts.last_folder(Database(home))))
    if settings.llm != "none":
        say(f"That is new conversation and the last {RECENT_DAYS} days', within the daily cap.")
    if settings.llm == "auto":
        say("While Claude Code is missing or logged out, rules distil them and nothing is sent.")
    stored = Settings.load(home.config, {})
    if (stored.llm, stored.llm_url) != (settings.llm, settings.llm_url):
        say(f"This shell's variables chose that. For a session that starts without them, llm is {stored.llm}.")
    if trust.waiting(folder):
        say(f"Codex will ask you to trust the hooks, and runs none until you do. {checks.HOW_TO_TRUST}")
    say("`memshare doctor` checks the link, and whether the hooks are trusted.")


def _connect_openclaw(profile: str | None, publish: bool | None, link_sessions: bool | None) -> None:
    home = Home.from_environment()
    link = openclaw.choose(home, profile)
    link = replace(
        link,
        publishes=link.publishes if publish is None else publish,
        links_sessions=link.links_sessions if link_sessions is None else link_sessions,
    )
    if link.links_sessions:
        links.require_jsonl(Config.load(link))
    if link.publishes and not table.folder_of(Config.load(link)):
        raise MemshareError(f"{link.config} does not use {table.PLUGIN}, so there is no table. Use --no-publish.")
    home.create()
    ensure_model(Settings.current(home).model)
    config = Config.load(link)
    say_lines(openclaw.install(home, config))
    result = server.call(operations.connect, asdict(link), openclaw.shell_variables(link))
    _say_sharing(config, result)
    for warning in (*Audience(config).warnings(), *result["problems"]):
        say(f"Warning: {warning}")
    say("Restart OpenClaw's gateway so that it loads the plugin. `memshare doctor` checks the link.")


def _say_sharing(config: Config, result: operations.Connected) -> None:
    link = config.connection
    reading = f", and is reading {count(result['unread'], 'more conversation')}" if result["unread"] else ""
    say(
        f"Your coding agents now recall from your direct conversations, {count(result['notes'], 'note')} "
        f"and {count(result['rows'], 'table row')}{reading}."
    )
    say_lines(result["skipped"])
    settings = Settings.current(Home.from_environment())
    say(_where_conversations_go(settings, "OpenClaw", os.environ.get("CLAUDE_CONFIG_DIR", "")))
    say("OpenClaw recalls from every project that is not excluded, in your direct conversations only.")
    if link.links_sessions:
        say(f"Session files are linked in {links.folder_of(config.state)}, where any of its agents can read them.")
    if not table.folder_of(config):
        return
    endpoint = Endpoint(config, os.environ)
    try:
        host = endpoint.host
    except MemshareError:
        host = "its embedding endpoint"
    risk = f"sends their text to {host}, and lets {table.PLUGIN} recall them in any chat, groups included"
    if not link.publishes:
        say(f"Memories can also be published into {table.PLUGIN}'s table. That {risk}. To turn it on:")
        say("  memshare connect openclaw --publish")
        return
    say(f"Publishing is on, with {count(result['published'], 'memory', 'memories')} so far. It {risk}.")
    try:
        Endpoint(config, {}).key()
    except MemshareError as error:
        if not result["problems"]:
            say(f"Warning: the key is known only until memshare's server next exits. {error}")


def _where_conversations_go(settings: Settings, agent: str, config_folder: str) -> str:
    """Say which language model distils the conversations of an agent that is being connected."""
    if settings.llm == "none":
        return "llm is none, so rules distil its conversations, and they go to no language model."
    reader = f"Claude ({settings.llm_model or DEFAULT_MODEL}) on the login of {config_folder or '~/.claude'}"
    if settings.llm == "openai":
        reader = f"the endpoint in llm_url ({urlsplit(settings.llm_url).hostname or 'not set yet'})"
    return (
        f"To distil memories, its conversations are sent to {reader}, whichever provider {agent} itself uses. "
        "`memshare config set llm none` stops that."
    )
