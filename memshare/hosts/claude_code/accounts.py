"""Which Claude account and provider a conversation was held with, and whether `claude -p` would reach the same.

`claude -p` is run in an empty folder with no keys from any shell. So it reaches what its config folder is set up for,
and nothing that only a project's settings or a session's environment chose.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from memshare import files
from memshare.hook import variables
from memshare.hosts import transcripts
from memshare.hosts.claude_code import hook, managed
from memshare.privacy.policy import Account
from memshare.store.database import Database

# Keys of memory.db's state: CLAUDE_CONFIG_DIR and the `claude` program, as a command last saw them.
CLAUDE_CONFIG, CLAUDE_PROGRAM = "claude_config", "claude_program"

_KEY_SETTINGS = ("apiKeyHelper", "primaryApiKey")
_PEEKED_BYTES = 2 << 20
_CLOUD_OF_MESSAGE = {"msg_bdrk_": "CLAUDE_CODE_USE_BEDROCK", "msg_vrtx_": "CLAUDE_CODE_USE_VERTEX"}


def folder_in(environment: Mapping[str, str]) -> str:
    return environment.get(hook.CONFIG_FOLDER, "")


def last_folder(database: Database) -> str:
    """Return the config folder that the latest command ran with."""
    return str(database.get(CLAUDE_CONFIG) or "")


def path_of(folder: str) -> Path:
    return files.real(folder or Path.home() / ".claude")


def obstacle(account: Account) -> str | None:
    reached, folder = of_folder(account.folder), account.folder or "~/.claude"
    if account.provider != reached.provider:
        return f"held through another provider or gateway than {folder} is set up for"
    if account.login and account.login != reached.login:
        return f"held with another login or key than {folder} has now"
    return None


def of_session(transcript: Path, project: str, environment: Mapping[str, str], was_hooked: bool) -> Account | None:
    """Work out a session's account. Return None if its transcript is in no config folder.

    `environment` is that of its hooks or, if no hook reported it, of the command that brought it in.
    """
    folder = _config_folder(transcript, folder_in(environment))
    if folder is None or transcripts.is_rollout(transcript):
        return None
    of_project = [_settings(Path(project, ".claude", name)) for name in ("settings.json", "settings.local.json")]
    # In the home folder, these are the default config folder's own settings.
    account = of_folder(folder, *(of_project if Path(project) != Path.home() else []), environment)
    return account if was_hooked or account.provider else Account(folder, _provider_in(transcript), account.login)


def of_folder(folder: str, *layers: Mapping[str, str]) -> Account:
    """Return the account that a config folder is set up for, with these layers of variables on top."""
    state = Path(folder or Path.home(), ".claude.json")
    values: dict[str, str] = {}
    own = _settings(state), _settings(path_of(folder) / "settings.json")
    for layer in (*own, *layers, _settings(managed.main_file())):
        values |= layer
    provider = {name: values[name] for name in (*hook.PROVIDER, *hook.CLOUDS) if values.get(name)}
    is_in_cloud = not provider.keys().isdisjoint(hook.CLOUDS)
    names = hook.CLOUD_LOGIN if is_in_cloud else (*hook.LOGIN, *_KEY_SETTINGS, "oauthAccount")
    return Account(folder, provider, {name: values[name] for name in names if values.get(name)})


def _config_folder(transcript: Path, named: str) -> str | None:
    """Return the transcript's config folder, spelled as in the variable if possible: macOS keys the login on that."""
    for folder in (named, ""):
        projects = files.real(path_of(folder) / "projects")
        if (not folder or os.path.isabs(folder)) and transcript.is_relative_to(projects):
            return folder
    return str(transcript.parents[2]) if transcript.parent.parent.name == "projects" else None


def _provider_in(transcript: Path) -> dict[str, str]:
    """Detect a cloud or another maker's LLM from the transcript's first reply. A gateway to Claude leaves no trace."""
    with suppress(OSError), transcript.open("rb") as file:
        for line in file.read(_PEEKED_BYTES).splitlines():
            with suppress(ValueError, LookupError, TypeError):
                reply = orjson.loads(line)["message"]
                if (model := reply["model"]) != "<synthetic>":
                    if cloud := _CLOUD_OF_MESSAGE.get(str(reply.get("id"))[:9]):
                        return {cloud: "on"}
                    return {} if model.startswith("claude") else {"model": variables.digest(model)}
    return {}


@files.cached_until_changed(maxsize=32)
def _settings(path: Path, version: object) -> dict[str, str]:
    """Return what one of the client's files says about the account. Like the client, ignore a broken file."""
    try:
        content: dict[str, Any] = orjson.loads(path.read_text("utf-8-sig")) if version and path.is_file() else {}
        values = hook.account_variables({name: str(value) for name, value in content.get("env", {}).items()})
        user = content.get("oauthAccount") or {}
        logins = {name: content.get(name) for name in _KEY_SETTINGS}
        logins["oauthAccount"] = user and f"{user.get('accountUuid')} {user.get('organizationUuid')}"
    except (OSError, ValueError, AttributeError):
        return {}
    return values | {name: variables.digest(str(value)) for name, value in logins.items() if value}
