"""The options that several commands have, and click's parts with suggestions for typos."""

import re
from collections.abc import Callable
from itertools import takewhile
from typing import TypeVar

import click

from memshare.cli.output import warn
from memshare.display import suggestion

F = TypeVar("F", bound=Callable[..., object])

_FLAG = re.compile(r"(--?[A-Za-z][\w-]*)(?:=\S*)?")
# In arguments that are joined by NUL, which none can hold.
_TIME_OF_WORDS = re.compile(
    r"(--(?:since|until)[\0=])((?:last|this)\0\w+|\d+\0(?:hour|day|week)s?(?:\0ago)?)(?=\0|\Z)", re.IGNORECASE
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def period_options(command: F) -> F:
    """Add --since and --until to a `Command`."""
    when = "a date, yesterday, monday, last week, or an age such as 3d, counted back from the project's last activity"
    until = click.option("--until", metavar="WHEN", help="Only up to WHEN.")
    return click.option("--since", metavar="WHEN", help=f"Only from WHEN on: {when}.")(until(command))


class Command(click.Command):
    """A command that takes a time of several words, such as `--since last week`, without quotes."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        joined = _TIME_OF_WORDS.sub(lambda found: found[1] + found[2].replace("\0", " "), "\0".join(args))
        return super().parse_args(ctx, joined.split("\0") if args else [])


class Choice(click.Choice[str]):
    def get_invalid_choice_message(self, value: object, ctx: click.Context | None) -> str:
        return super().get_invalid_choice_message(value, ctx) + suggestion(str(value), self.choices)


class FreeText(Command):
    """A command that takes an argument such as `-rf` as text. It says so, since that may be a mistyped option."""

    ignore_unknown_options = True
    stores_text = False  # If so, such a word beside others is refused, since a warning would come too late.

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["--help"]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = ["--help"] if args == ["-h"] else args
        unquoted = list(takewhile("--".__ne__, args))
        rest = super().parse_args(ctx, args)
        [argument] = [parameter for parameter in self.params if isinstance(parameter, click.Argument)]
        options = [name for option in self.params if isinstance(option, click.Option) for name in option.opts]
        words = ctx.params[str(argument.name)] or ()
        for word in dict.fromkeys(words):
            if word in unquoted and (flag := _FLAG.fullmatch(word)) and not ctx.resilient_parsing:
                advice = suggestion(flag[1], options) or " --help lists the options."
                if self.stores_text and len(words) > 1:
                    ctx.fail(f"No such option {flag[1]!r}.{advice} If it is part of the text, put the text in quotes.")
                warn(f"{flag[1]} is not an option of {self.name}, so it is taken as text.{advice}")
        return rest


class StoredText(FreeText):
    stores_text = True
