"""Read and write config.toml. MEMSHARE_<KEY> in the environment overrides it."""

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from memshare import files
from memshare.display import suggestion
from memshare.errors import MemshareError
from memshare.home import Home

NO_MODEL = "none"
URL_ADVICE = "Give an address that starts with http:// or https://, such as http://127.0.0.1:11434/v1."
_TRUTH = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}


def _setting(default: Any, meaning: str, limits: range | tuple[str, ...] | None = None) -> Any:
    return field(default=default, metadata={"meaning": meaning, "limits": limits})


@dataclass(frozen=True)
class Settings:
    model: str = _setting(
        "ibm-granite/granite-embedding-107m-multilingual",
        f"The embedding model: a name or folder that sentence-transformers loads, or `{NO_MODEL}` for keywords only. "
        "After a change, recall goes by keyword until the passages are embedded again.",
    )
    # The host replaces hook output of over 10,000 UTF-16 units with a preview.
    max_chars: int = _setting(3000, "The most characters in one recall block.", range(300, 9001))
    announce: bool = _setting(True, "Show one line at a session's start: what was loaded, and what is new.")
    notify: bool = _setting(False, "Show one line in the client when something was recalled.")
    exclude: tuple[str, ...] = _setting((), "Folders and git remotes for which nothing is stored or recalled.")
    keep_commands: bool = _setting(True, "Keep the agent's shell commands and their outcomes, and hint at fixes.")
    read_commits: bool = _setting(True, "Search and recall the commit messages of each project's repository.")
    openclaw_sessions: tuple[str, ...] = _setting(
        (), "OpenClaw session keys to read besides your direct conversations. `*` stands for anything."
    )
    channel_owners: tuple[str, ...] = _setting(
        (), "Your own ids on channel plugins, and those of your direct chats, such as `telegram:412587349`."
    )
    idle_seconds: int = _setting(3600, "The server exits after this long without work.", range(1, 604_801))
    llm: str = _setting(
        "auto",
        "What distils memories. `auto` is Claude when it is logged in, else the rules. `none` never calls a model.",
        ("auto", "claude", "openai", "none"),
    )
    llm_model: str = _setting("", "The language model's name. For Claude the default is `haiku`.")
    llm_url: str = _setting("", "For `openai`: the endpoint, such as `http://127.0.0.1:11434/v1`.")
    llm_key: str = _setting("", "For `openai`: the key, if the endpoint wants one.")
    llm_seconds: int = _setting(300, "How long one call to the language model may take.", range(1, 3601))
    daily_calls: int = _setting(30, "The most calls to the language model in a day.", range(100_001))
    daily_chars: int = _setting(500_000, "The most characters sent to it in a day.", range(1_000_000_001))
    daily_choices: int = _setting(
        200,
        "For how many prompts a day the language model may choose what to recall. 0 switches that off.",
        range(100_001),
    )
    sync_conversations: bool = _setting(False, "Sync conversations too, and not only memories and summaries.")
    dreaming: bool = _setting(True, "Consolidate the memories each night.")
    dream_schedule: str = _setting("0 3 * * *", "When to dream: a cron expression of five fields, in local time.")
    light_schedule: str = _setting("", "A schedule of its own for the Light phase.")
    rem_schedule: str = _setting("", "A schedule of its own for the REM phase.")
    deep_schedule: str = _setting("", "A schedule of its own for the Deep phase.")
    promote_score: float = _setting(0.8, "The score that a memory needs to be promoted.")
    promote_recalls: int = _setting(3, "How many recalls it needs.", range(1, 1001))
    promote_queries: int = _setting(3, "How many different prompts those must be.", range(1, 1001))
    max_age_days: int = _setting(180, "Facts that go unused for this long are retired. 0 is never.", range(36_501))
    persona: str = _setting("", "A file whose start sets the diary's voice. The default is OpenClaw's SOUL.md.")

    @classmethod
    def current(cls, home: Home) -> "Settings":
        return cls.load(home.config, os.environ)

    @classmethod
    def load(cls, path: Path, environment: Mapping[str, str]) -> "Settings":
        stored = _read(path)
        values = {}
        for key in FIELDS:
            variable = f"MEMSHARE_{key.upper()}"
            if environment.get(variable):
                values[key] = parse(key, environment[variable], variable)
            elif key in stored:
                values[key] = parse(key, stored[key], str(path))
        if environment.get("MEMSHARE_EXCLUDE") and "exclude" in stored:  # A variable cannot undo `memshare exclude`.
            values["exclude"] = tuple(dict.fromkeys(parse("exclude", stored["exclude"], str(path)) + values["exclude"]))
        return cls(**values)


FIELDS = {setting.name: setting for setting in fields(Settings)}


def field_of(key: str) -> Field[Any]:
    if key not in FIELDS:
        raise MemshareError(f"There is no setting {key!r}.{suggestion(key, FIELDS)} `memshare config` lists them.")
    return FIELDS[key]


def choices(key: str) -> tuple[str, ...]:
    """Return the values that a setting can have, if they are few."""
    limits = FIELDS[key].metadata["limits"]
    return ("true", "false") if isinstance(FIELDS[key].default, bool) else limits if isinstance(limits, tuple) else ()


def unknown_keys(path: Path) -> list[str]:
    return sorted(set(_read(path)) - set(FIELDS))


def parse(key: str, value: Any, source: str) -> Any:
    """Check a value from TOML, or convert one that was typed."""
    setting = field_of(key)
    default, limits = setting.default, setting.metadata["limits"]
    text = str(value).strip()
    if isinstance(default, bool):
        parsed, expected = _TRUTH.get(text.lower()), "true or false"
        if parsed is not None:
            return parsed
    elif isinstance(default, int):
        expected = f"a whole number from {limits[0]} to {limits[-1]}"
        if text.isdecimal() and int(text) in limits:
            return int(text)
    elif isinstance(default, float):
        expected = "a number from 0 to 1"
        with suppress(ValueError):
            if 0 <= float(text) <= 1:
                return float(text)
    elif key.endswith("_schedule") and (text or default):
        expected = "a cron expression of five fields, such as `0 3 * * *`"
        if _is_cron(text):
            return text
    elif isinstance(default, tuple):
        items, expected = value.split(",") if isinstance(value, str) else value, "a list of strings"
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return tuple(item.strip() for item in items if item.strip())
    elif limits:
        expected = f"one of {', '.join(limits)}"
        if text.lower() in limits:
            return text.lower()
    else:
        expected = "a string"
        if isinstance(value, str) and (text or not default):
            return text
    raise MemshareError(f"{key} is {value!r} in {source}. Make it {expected}.{suggestion(text, choices(key))}")


def save(path: Path, key: str, value: Any) -> None:
    """Set one key, or remove it if the value is None. The user's comments and layout stay."""
    import tomlkit

    _read(path)  # Raises a clear error if the file is broken.
    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    if value is None:
        document.pop(key, None)
    else:
        document[key] = value
    files.replace(path, tomlkit.dumps(document).encode())


@lru_cache(maxsize=8)
def _is_cron(text: str) -> bool:
    from cronsim import CronSim, CronSimError

    with suppress(CronSimError):
        return len(text.split()) == 5 and next(CronSim(text, datetime.now()), None) is not None
    return False


@files.cached_until_changed(maxsize=1)
def _read(path: Path, version: object) -> dict[str, Any]:
    if version is None:
        return {}
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise MemshareError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except RecursionError:
        raise MemshareError(f"{path} is nested too deeply. Correct it or remove it.") from None
    except OSError as error:
        raise MemshareError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise MemshareError(f"{path} is not valid TOML: {error}. Correct it or remove it.") from None
