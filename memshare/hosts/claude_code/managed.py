"""The settings that an administrator gives Claude Code in files, which outrank the user's."""

from pathlib import Path
from typing import Any

import orjson

from memshare.privacy.accounts import MANAGED_FOLDER

FOLDER = MANAGED_FOLDER


def main_file() -> Path:
    return FOLDER / "managed-settings.json"


def settings() -> dict[Path, dict[str, Any]]:
    """Return each file's content, in the order in which the client merges them."""
    return readable([main_file(), *sorted(FOLDER.glob("managed-settings.d/[!.]*.json"))])


def readable(paths: list[Path]) -> dict[Path, dict[str, Any]]:
    """Return the content of each settings file. One that is missing or broken is left out."""
    found = {}
    for path in paths:
        try:
            content = orjson.loads(path.read_text("utf-8-sig"))
        except (OSError, ValueError):
            continue
        if isinstance(content, dict):
            found[path] = content
    return found


def ban_on(hook_file: Path) -> str | None:
    """Name the managed setting that keeps a settings file's hooks from running, and its file, if there is one."""
    bans_on_others = [] if hook_file in settings() else ["allowManagedHooksOnly", "strictPluginOnlyCustomization"]
    return first_ban(["disableAllHooks", *bans_on_others])


def first_ban(names: list[str]) -> str | None:
    """Name the first of these settings that is in force for hooks, and its file."""
    merged = {name: (value, path) for path, content in settings().items() for name, value in content.items()}
    for name in names:
        value, path = merged.get(name, (None, None))
        if value is True or (isinstance(value, list) and "hooks" in value):
            return f"{name} in {path}"
    return None
