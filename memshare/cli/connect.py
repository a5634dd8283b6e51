import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from memshare.cli import agreements
from memshare.cli.options import Choice
from memshare.cli.output import say, say_lines
from memshare.cli.progress import ensure_model
from memshare.display import count
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts.base import Host, Option
from memshare.hosts.installer.setup import Setup
from memshare.hosts.installer.steps import Plan
from memshare.hosts.registry import DEFAULT, HOSTS, OTHERS
from memshare.llm import claude as backend
from memshare.projects import checkouts
from memshare.server import remote
from memshare.settings import Settings
from memshare.store.database import Database

F = TypeVar("F", bound=Callable[..., object])

_OPTIONS = {option.flag[2:].partition("/")[0].replace("-", "_"): option for host in OTHERS for option in host.options}


class _Agent(Choice):
    def get_invalid_choice_message(self, value: object, ctx: click.Context | None) -> str:
        if str(value) and DEFAULT.name.startswith(str(value).lower()):
            return f"For {DEFAULT.title}, run `{DEFAULT.command}`, or `{DEFAULT.undo_command}` to undo that."
        return super().get_invalid_choice_message(value, ctx)


_agent = click.argument("agent", type=_Agent([host.name for host in OTHERS]))


def _options(options: Iterable[Option]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(list(options)):
            text = f"For {_having(option)}. {option.help}"
            form: dict[str, Any] = {"metavar": option.metavar} if option.metavar else {"is_flag": True}
            command = click.option(option.flag, default=None, help=text, **form)(command)
        return command

    return decorate


def _having(option: Option) -> str:
    return ", ".join(host.title for host in OTHERS if option in host.options)


@click.command()
@_agent
@_options(_OPTIONS.values())
@agreements.option
def connect(agent: str, agrees: bool | None, **options: Any) -> None:
    """Share one memory with another agent, in both directions. Safe to repeat."""
    home, host = Home.from_environment(), HOSTS[agent]
    setup = host.setup(home, given := _given(host, options))
    install(setup, backfill=not given.get("no_backfill"))
    say(
        f"{host.title}'s conversations are kept in {home.root}, with secrets masked. They will be recalled in your "
        f"other agents, and theirs in {host.title}, so each agent's provider sees lines that were said to another."
    )
    agreements.ask_about_agent(home, host.name, host.title, agrees)
    say_lines(setup.advice(remote.client()))
    setup.require_working()
    say("`memshare doctor` checks the connection.")


@click.command()
@_agent
@_options(option for option in _OPTIONS.values() if option.metavar)
def disconnect(agent: str, **options: Any) -> None:
    """Undo `connect`. The agent's conversations stay stored."""
    host = HOSTS[agent]
    say_lines(host.setup(Home.from_environment(), _given(host, options) or None).disconnect(remote.client()))


def install(setup: Setup, backfill: bool) -> None:
    """Connect a host and start reading its history."""
    require_lasting_environment()
    home = setup.home
    model = Settings.current(home).model
    Plan(setup.edits())  # An invalid file stops us before anything is changed or fetched.
    home.create()
    ensure_model(model)
    backend.record_client(Database(home))
    say_lines(setup.connect(remote.client()))
    history = setup.history() if backfill else []
    if history or (backfill and checkouts.around(Path.cwd())):  # A repository has a past too.
        remote.call(remote.ingest, list(map(str, history)), wait=False, folder=str(Path.cwd()))
    if history:
        say(f"Reading {count(len(history), 'past conversation')}, newest first, in the background.")


def require_lasting_environment() -> None:
    """Refuse to point an agent at an environment in a cache, such as that of `uvx` or `pipx run`."""
    for folder in Path(sys.prefix).parents:  # An environment may have this tag itself, to keep it out of backups.
        if os.path.exists(folder / "CACHEDIR.TAG"):
            raise MemshareError(
                f"This memshare runs from the cache {folder}, as under `uvx` or `pipx run`, so its hooks would stop "
                "when that is cleaned. Nothing was changed. Install it with `uv tool install` or install/setup."
            )


def _given(host: Host, options: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    for option in (_OPTIONS[name] for name in given if _OPTIONS[name] not in host.options):
        raise click.UsageError(f"{option.flag.partition('/')[0]} is only for {_having(option)}.")
    return given
