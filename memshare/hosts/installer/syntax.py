"""Parse and patch the settings files of each syntax. A patch keeps the user's comments and layout."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from memshare.hosts.installer.json_text import Patcher

Keys = Sequence[str]


class Unusable(Exception):
    """What is wrong with a file, as the rest of a sentence that starts with its name."""


class Syntax(NamedTuple):
    name: str
    loads: Callable[[str], Any]
    # Yields ways to give a text the new content. It has the old content, and the two differ only at the keys.
    patches: Callable[[str, Any, Any, Keys], Iterator[str]]

    def parse(self, content: bytes) -> dict[str, Any]:
        """Return the file's settings, which are shared and must not be changed."""
        return _parse(self, content)

    def patch(self, content: bytes, new: dict[str, Any], keys: Keys) -> bytes:
        """Return the file with the new settings. The result is parsed again, to be sure that nothing else changed."""
        if (old := self.parse(content)) == new:
            return content
        for text in self.patches(content.decode(), old, new, keys):
            with suppress(Unusable):
                if self.parse(patched := text.encode(errors="backslashreplace")) == new:
                    return patched
        raise Unusable(f"has {'.'.join(keys)} in a form that cannot be changed safely")


@lru_cache(maxsize=8)
def _parse(syntax: Syntax, content: bytes) -> dict[str, Any]:
    try:
        text = content.decode("utf-8-sig")
        settings = syntax.loads(text) if text.strip() else {}
    except UnicodeDecodeError:
        raise Unusable("is not UTF-8") from None
    except json.JSONDecodeError as error:
        raise Unusable(f"is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg})") from None
    except (ValueError, RecursionError) as error:
        raise Unusable(f"is not valid {syntax.name} ({str(error).replace('<string>:', 'line ')})") from None
    if not isinstance(settings, dict):
        raise Unusable("does not hold an object")
    return settings


def _load_json5(text: str) -> Any:
    import json5  # Slow to import, and to run.

    return json5.loads(text, parse_constant=str)


def _patch_json(text: str, old: Any, new: Any, _keys: Keys) -> Iterator[str]:
    yield Patcher(text.removeprefix("\ufeff"), json.loads).patched(old, new)  # JSON allows no byte order mark.


def _patch_json5(text: str, old: Any, new: Any, _keys: Keys) -> Iterator[str]:
    yield Patcher(text, _load_json5).patched(old, new)


def _patch_toml(text: str, _old: Any, new: Any, keys: Keys) -> Iterator[str]:
    """Patch a table. tomlkit alone would delete the comments below it, and put a key that follows dotted ones in it."""
    import tomlkit

    value = new
    for key in keys:
        value = value and value.get(key)
    yield _as_last_table(text, keys, tomlkit.dumps(nested(keys, value)) if value else "")
    with suppress(ValueError, LookupError, tomlkit.exceptions.TOMLKitError):  # No later table may add to an inline one.
        holder: Any = (document := tomlkit.parse(text))
        for key in keys[:-1]:
            holder = holder[key]
        if value:
            holder[keys[-1]] = value
        else:
            del holder[keys[-1]]
        yield document.as_string()
        del document[keys[0]]  # It may be empty now.
        yield document.as_string()


def _as_last_table(text: str, keys: Keys, table: str) -> str:
    """Take out the lines of the table at the keys, and append the new ones."""
    kept, is_inside, header = "", False, re.compile(rf"\s*\[{re.escape('.'.join(keys))}[.\]]")
    for line in re.findall(r".*\n|.+", text):
        if line.lstrip().startswith("[") and (is_inside := bool(header.match(line))):
            kept = re.sub(r"(?<=\n)\r?\n\Z", "", kept)
        if not is_inside or not line.strip() or line.lstrip().startswith("#"):
            kept += line
    gap = "" if not kept or not table else "\n" if kept.endswith("\n") else "\n\n"
    return kept + (gap + table).replace("\n", "\r\n" if "\r\n" in text else "\n")


def nested(keys: Keys, value: Any) -> Any:
    return {keys[0]: nested(keys[1:], value)} if keys else value


JSON = Syntax("JSON", json.loads, _patch_json)
JSON5 = Syntax("JSON5", _load_json5, _patch_json5)  # Also for JSON with comments.
TOML = Syntax("TOML", tomllib.loads, _patch_toml)
