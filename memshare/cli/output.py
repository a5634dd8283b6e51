"""Printing. Whatever came from a conversation goes through `printable` first."""

import sys
from collections.abc import Iterable, Sequence

import click

from memshare.display import CONTROL, printable

_NARROWEST_COLUMN = 20


def say(text: str = "", err: bool = False) -> None:
    click.echo(printable(text), err=err)


def say_lines(lines: Iterable[str]) -> None:
    for line in lines:
        say(line)


def warn(problem: str | None) -> None:
    if problem:
        say(f"Warning: {problem}", err=True)


def say_heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def say_dim(text: str) -> None:
    click.secho(printable(text), dim=True)


def say_table(rows: Iterable[Sequence[str]], styles: Sequence[str], header: Sequence[str] = ()) -> None:
    """Print a table. On a terminal the last column wraps; elsewhere lines stay whole for `grep`, without colour.

    A column's style is "dim", a colour, or nothing.
    """
    table = [list(map(printable, row)) for row in (header, *rows) if row]
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)][:-1]
    indent, is_terminal, printed = sum(widths), sys.stdout.isatty(), []
    for number, (*cells, text) in enumerate(table):
        own = ["bold"] * len(styles) if header and not number else styles
        start = "".join(map(_styled, map(str.ljust, cells, widths), own))
        lines = _wrapped(text, indent) if is_terminal else text.split("\n")
        indented = [lines[0], *(line and " " * indent + line for line in lines[1:])]
        printed.append(start + _styled("\n".join(indented), own[-1]))
    if printed:
        click.echo("\n".join(printed))


def _styled(text: str, style: str) -> str:
    if style in ("bold", "dim"):
        return click.style(text, bold=style == "bold" or None, dim=style == "dim" or None)
    return click.style(text, fg=style) if style else text


def _wrapped(text: str, indent: int) -> list[str]:
    """Break a text into lines that fit the terminal, beside an indent."""
    import shutil
    import textwrap
    from unicodedata import east_asian_width

    # A wide character takes two cells, so it is given a filler. A line that ends between the two needs one more cell.
    filled = "".join(f"{each}\0" if east_asian_width(each) in "WF" else each for each in text)
    width = max(_NARROWEST_COLUMN, shutil.get_terminal_size().columns - indent - 1)
    paragraphs = (textwrap.wrap(paragraph, width, break_on_hyphens=False) or [""] for paragraph in filled.split("\n"))
    return [line.replace("\0", "") for paragraph in paragraphs for line in paragraph]


def say_json(value: object) -> None:
    import orjson  # It takes as long to import as the interpreter does to start.

    text = orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
    click.echo(CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode())


def say_result(value: object, text: str, as_json: bool) -> None:
    """Print a command's result: the value as JSON, or else the text."""
    if as_json:
        say_json(value)
    else:
        say(text)
