import os
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click
import orjson

from memshare import settings
from memshare.cli.options import json_option
from memshare.cli.output import say, say_dim, say_json, say_result
from memshare.cli.progress import ensure_model
from memshare.display import suggestion
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.settings import Settings
from memshare.store.database import LLM_SWITCHED_OFF, Database
from memshare.system import network

_VERBS = ("get", "set", "unset")


def _complete(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    words: Sequence[str] = ()
    match context.params.get("words") or ():
        case ():
            words = (*_VERBS, *settings.FIELDS)
        case (verb,) if verb in _VERBS:
            words = list(settings.FIELDS)
        case ("set", key) | (key,) if key in settings.FIELDS:
            words = settings.choices(key)
    return [word for word in words if word.startswith(typed)]


@click.command(context_settings={"ignore_unknown_options": True})  # A value may start with a dash.
@click.argument("words", nargs=-1, metavar="[[get|set|unset] KEY [VALUE]]", shell_complete=_complete)
@json_option
def config(words: tuple[str, ...], as_json: bool) -> None:
    """Show or change settings. Your comments in the file stay.

    \b
    Examples:
      memshare config
      memshare config set notify true
      memshare config unset notify
    """
    home = Home.from_environment()
    if len(words) == 2 and words[0] == "set" and "=" in words[1]:
        words = ("set", *words[1].split("=", 1))
    match words:
        case () | ("list" | "show" | "get",):
            _show_all(home, as_json)
        case ("set" | "unset",) | ("get" | "unset", _, _):
            raise click.UsageError(f"`config {words[0]}` takes one key. `memshare config` lists them.")
        case ("set", key):
            raise click.UsageError(f"Give a value, as in `memshare config set {settings.field_of(key).name} VALUE`.")
        case ("unset", key):
            home.create()
            name = key if key in settings.unknown_keys(home.config) else settings.field_of(key).name
            settings.save(home.config, name, None)
            say(f"{home.config} no longer sets {key}.")
        case ("get", key) | (key,):
            value = getattr(Settings.current(home), settings.field_of(key).name)
            say_result(value, value if isinstance(value, str) else orjson.dumps(value).decode(), as_json)
        case ("set", key, text) | (key, text):
            _set(home, key, text)
        case (verb, _, _) if meant := suggestion(verb, _VERBS):
            raise click.UsageError(f"No such action {verb!r}.{meant}")
        case _:
            raise click.UsageError("Give a key, or a key and one value. Put a value that has spaces in quotes.")


def _show_all(home: Home, as_json: bool) -> None:
    values = asdict(Settings.current(home))
    values["llm_key"] = values["llm_key"] and "[hidden]"
    if as_json:
        say_json(values)
        return
    for key, value in values.items():
        say_dim(f"# {settings.FIELDS[key].metadata['meaning']}")
        say(f"{key} = {orjson.dumps(value).decode()}")


def _set(home: Home, key: str, text: str) -> None:
    if key == "model" and text.startswith("."):
        text = os.path.abspath(text)
    if key == "persona" and text:
        text = os.path.abspath(os.path.expanduser(text))
    value = settings.parse(key, text, "the command")
    _require_usable(key, value)
    home.create()
    settings.save(home.config, key, value)
    if (key, value) == ("llm", "none"):  # So that it holds for the sessions whose variables said otherwise, too.
        Database(home).put(LLM_SWITCHED_OFF, time.time())
    say(f"Set {key} in {home.config}.")
    if os.environ.get(variable := f"MEMSHARE_{key.upper()}"):
        say(f"{variable} is set, and {'adds to' if key == 'exclude' else 'overrides'} it.")


def _require_usable(key: str, value: Any) -> None:
    """Refuse a value that names no model, endpoint or file. Loading does not, since every hook would stop for it."""
    if key == "model":
        ensure_model(value)
    elif key == "llm_url" and value and not network.is_http(value):
        raise MemshareError(f"llm_url cannot be {value!r}. {settings.URL_ADVICE}")
    elif key == "persona" and value and not os.path.isfile(value):
        raise MemshareError(f"There is no file {value}. Give the path of a text file.")
