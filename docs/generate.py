"""python docs/generate.py: write commands.md from the commands' own help, and from the settings."""

import inspect
from collections.abc import Iterator
from dataclasses import Field
from pathlib import Path
from typing import Any

import click

from memshare.cli.commands import cli
from memshare.settings import FIELDS

PAGE = Path(__file__).with_name("commands.md")
_OPENING = """<!-- Written by docs/generate.py. Change the help or the settings, and run that. -->

# Commands and settings

A failure exits non-zero with one line that names the cause and the fix. An id may be shortened to any unique prefix of
four or more characters. A command that concerns one [project](concepts.md#projects) takes that of the working
directory. [Reference](reference.md) has the JSON output and the limits.
"""
_SETTINGS = """
## Settings

They are in `~/.memshare/config.toml`, and take effect at the next prompt. A variable such as `MEMSHARE_MAX_CHARS`
overrides its key.

| key | default | meaning |
|---|---|---|
"""


def text() -> str:
    return _OPENING + "".join(_commands(cli, "")) + _SETTINGS + "".join(map(_setting, FIELDS.values()))


def _commands(group: click.Group, prefix: str) -> Iterator[str]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        assert command
        if isinstance(command, click.Group) and not command.invoke_without_command:
            yield from _commands(command, f"{prefix}{name} ")
        else:
            yield _command(command, prefix + name, context)
            yield from _commands(command, f"{prefix}{name} ") if isinstance(command, click.Group) else ()


def _command(command: click.Command, name: str, context: click.Context) -> str:
    arguments = [piece for parameter in command.params for piece in parameter.get_usage_pieces(context)]
    paragraphs = [
        f"```\n{part[2:]}\n```" if part.startswith("\b") else part
        for part in inspect.cleandoc(command.help or "").split("\n\n")
    ]
    records = filter(None, (option.get_help_record(context) for option in command.params if option.opts[0][0] == "-"))
    options = "\n".join(
        f"- `{flag.replace('INTEGER RANGE', 'N')}`: {' '.join(meaning.split())}" for flag, meaning in records
    )
    return "\n" + "\n\n".join(filter(None, [f"### `{' '.join([name, *arguments])}`", *paragraphs, options])) + "\n"


def _setting(setting: Field[Any]) -> str:
    default, limits = setting.default, setting.metadata["limits"]
    shown = "none" if default in ("", ()) else f"`{str(default).lower() if isinstance(default, bool) else default}`"
    allowed = f" One of {', '.join(limits)}." if isinstance(limits, tuple) else ""
    allowed += f" From {limits[0]:,} to {limits[-1]:,}." if isinstance(limits, range) else ""
    return f"| `{setting.name}` | {shown} | {setting.metadata['meaning']}{allowed} |\n"


if __name__ == "__main__":
    PAGE.write_text(text())
