"""Printing. Whatever came from a conversation goes through `harmless` first."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

import click
import orjson

if TYPE_CHECKING:
    from rich.progress import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def harmless(text: str) -> str:
    """Show escape sequences instead of letting the terminal obey them."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def typed(argument: str) -> str:
    """An argument may hold bytes that are not UTF-8, which JSON cannot carry."""
    return argument.encode(errors="replace").decode()


def say(text: str = "") -> None:
    click.echo(harmless(text))


def warn(problem: str | None) -> None:
    if problem:
        click.echo(harmless(f"Warning: {problem}"), err=True)


def say_dim(text: str) -> None:
    click.secho(harmless(text), dim=True)


def say_json(value: object) -> None:
    text = orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
    click.echo(_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode())


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def local_time(iso_time: str) -> str:
    return f"{datetime.fromisoformat(iso_time).astimezone():%Y-%m-%d %H:%M}"


@contextmanager
def progress() -> Iterator["Progress"]:
    """A bar on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        yield bar
