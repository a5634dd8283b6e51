"""Claude accounts: how one is told from another, and which one `claude -p` reaches from a config folder."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from memshare import files
from memshare.hook import variables
from memshare.hook.variables import CLOUDS, CONFIG_FOLDER
from memshare.lenient_json import dig
from memshare.store.database import CLAUDE_CONFIG, Database
from memshare.store.memories import Memories
from memshare.system import file_system

MANAGED_FOLDER = Path(file_system.managed_settings_folder("ClaudeCode", "claude-code"))
NAME_PREFIX = "account:"
LOGIN = "oauthAccount"  # The stored login. Like the others in lower case, it is a key of the client's JSON files.

# What a transcript can show of its account. A trace may also be NAME=VALUE, as in `Account.values`.
DIRECT, ELSEWHERE = "direct", "elsewhere"  # The provider: Anthropic's own address, or a gateway or a cloud.
BY_LOGIN, BY_KEY, BY_TOKEN = "login", "key", "token"  # The kind of credential, in the client's own words.
OWNER_UNKNOWN = "owner unknown"  # Some of its requests do not say whose login they used.

_GATEWAY = """ANTHROPIC_BASE_URL ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_UNIX_SOCKET ANTHROPIC_BEDROCK_BASE_URL
    ANTHROPIC_BEDROCK_MANTLE_BASE_URL ANTHROPIC_AWS_BASE_URL ANTHROPIC_VERTEX_BASE_URL ANTHROPIC_FOUNDRY_BASE_URL
    ANTHROPIC_GOOGLE_CLOUD_BASE_URL CLAUDE_CODE_USE_GATEWAY CLAUDE_CODE_USE_GATEWAY_AUTH""".split()
_CLOUD_CREDENTIALS = """AWS_PROFILE AWS_ACCESS_KEY_ID AWS_BEARER_TOKEN_BEDROCK ANTHROPIC_AWS_WORKSPACE_ID
    GOOGLE_APPLICATION_CREDENTIALS ANTHROPIC_VERTEX_PROJECT_ID ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID
    ANTHROPIC_FOUNDRY_RESOURCE ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_FOUNDRY_AUTH_TOKEN awsCredentialExport""".split()
# A program that starts the client can hand it a credential in these ways, which no other process can repeat.
HANDED_OVER = """CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR
    CLAUDE_CODE_GATEWAY_TOKEN_FILE_DESCRIPTOR CLAUDE_CODE_HOST_CREDS_FILE""".split()
# Any of these takes the place of the stored login. The first that is set decides the kind of credential.
_CREDENTIALS = {
    "ANTHROPIC_AUTH_TOKEN": [BY_TOKEN],
    "ANTHROPIC_API_KEY": [BY_KEY],
    "apiKeyHelper": [BY_TOKEN, BY_KEY],
    "CLAUDE_CODE_OAUTH_TOKEN": [BY_LOGIN],
    **{name: [BY_LOGIN, BY_KEY, BY_TOKEN] for name in ("ANTHROPIC_PROFILE", *HANDED_OVER)},
}
_STORED = (LOGIN, "primaryApiKey", "CLAUDE_SECURESTORAGE_CONFIG_DIR", "ANTHROPIC_ORGANIZATION_ID")
# These mean the same account on any machine. A helper's command or a profile's name does not.
_PORTABLE = {LOGIN, "primaryApiKey", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"}
_IN_SETTINGS = ("apiKeyHelper", "awsCredentialExport", "primaryApiKey")


@dataclass(frozen=True)
class Account:
    """Whom `claude` talks to, and as whom. Keys are held as digests, so it can be stored."""

    folder: str  # The config folder as the user spelt it, since macOS files the login under that. Empty by default.
    values: dict[str, str]  # The variables and settings that were in effect.
    variables: dict[str, str] = field(default_factory=dict)  # What to run `claude` with, to reach it again.

    @property
    def provider(self) -> dict[str, str]:
        return self._among([*_GATEWAY, *CLOUDS])

    @property
    def credentials(self) -> dict[str, str]:
        if self._among(CLOUDS):
            return self._among(_CLOUD_CREDENTIALS)
        return self._among(_CREDENTIALS) or self._among(_STORED)

    def name(self, database: Database) -> str:
        """Return a digest that is the same on every machine, if the credentials show it to be the same account."""
        is_portable = not _PORTABLE.isdisjoint(self.credentials)
        place = [] if is_portable else [Memories(database).machine(), str(path_of(self.folder))]
        identity = orjson.dumps([self.provider, self.credentials, *place], option=orjson.OPT_SORT_KEYS)
        return NAME_PREFIX + variables.digest(identity.decode()).removeprefix(variables.DIGEST)

    def fits(self, traces: Collection[str]) -> bool:
        """Tell whether a conversation that left these traces can have been held with this account alone."""
        kinds = next((_CREDENTIALS[name] for name in self._among(_CREDENTIALS)), [BY_LOGIN, BY_KEY])
        if self._among(CLOUDS):
            kinds = [BY_LOGIN, BY_KEY, BY_TOKEN]
        return {*self.traces, *kinds, ELSEWHERE if self.provider else DIRECT, OWNER_UNKNOWN}.issuperset(traces)

    @property
    def traces(self) -> list[str]:
        return [f"{name}={value}" for name, value in (self.provider | self.credentials).items()]

    def describe(self) -> str:
        """Name the account to its user."""
        folder = self.folder or "~/.claude"
        if clouds := self._among(CLOUDS):
            return f"the cloud account that {min(clouds)} selects"
        email = dig(_content(_state_file(self.folder)), str, LOGIN, "emailAddress")
        login = f"the login of {folder}" + (f" ({email})" if email else "")
        credential = next((f"the key from {name}" for name in self._among(_CREDENTIALS)), login)
        return f"{credential}, through {min(self.provider)}" if self.provider else credential

    def encode(self) -> str:
        return orjson.dumps(vars(self)).decode()

    @classmethod
    def decode(cls, text: str) -> "Account":
        return cls(**orjson.loads(text))

    def _among(self, names: Collection[str]) -> dict[str, str]:
        return {name: self.values[name] for name in names if self.values.get(name)}


def path_of(folder: str) -> Path:
    return files.real(folder or Path.home() / ".claude")


def last_folder(database: Database) -> str:
    """Return the config folder that the latest command ran with."""
    return str(database.get(CLAUDE_CONFIG) or "")


def reached(folder: str, environment: Mapping[str, str]) -> Account:
    """Return the account that `claude` reaches from an empty folder. Its settings outrank the environment."""
    passed = passed_on(environment)
    return Account(folder, passed | own_settings(folder) | managed_settings(), passed)


def passed_on(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that choose the account and the way to it, with keys as digests."""
    chosen = variables.of_network(dict(environment)) | variables.of_claude(dict(environment))
    return {name: value for name, value in variables.without_keys(chosen).items() if name != CONFIG_FOLDER}


def shown_by(traces: Collection[str], folder: str) -> Account | None:
    """Return the account that a transcript proves by itself: one login, at Anthropic's own address."""
    owners = [trace.partition("=")[2] for trace in traces if trace.startswith(f"{LOGIN}=")]
    is_proven = owners and set(traces) == {DIRECT, BY_LOGIN, f"{LOGIN}={owners[0]}"}
    return Account(folder, {LOGIN: owners[0]}) if is_proven else None


def own_settings(folder: str) -> dict[str, str]:
    return stored_login(folder) | settings_in(path_of(folder) / "settings.json")


def stored_login(folder: str) -> dict[str, str]:
    return settings_in(_state_file(folder))


def managed_settings() -> dict[str, str]:
    paths = [MANAGED_FOLDER / "managed-settings.json", *sorted(MANAGED_FOLDER.glob("managed-settings.d/[!.]*.json"))]
    return {name: value for path in paths for name, value in settings_in(path).items()}


def has_rejected(folder: str, key: str) -> bool:
    """Tell whether the user told the client not to use this key from the environment. It notes the key's end."""
    return bool(key) and key[-20:] in dig(_content(_state_file(folder)), list, "customApiKeyResponses", "rejected")


def settings_in(path: Path) -> dict[str, str]:
    return of_settings(_content(path))


def of_settings(content: Mapping[str, Any]) -> dict[str, str]:
    """Return what the client's settings say about the account."""
    values = passed_on({name: str(value) for name, value in dig(content, dict, "env").items()})
    values |= {name: variables.digest(str(content[name])) for name in _IN_SETTINGS if content.get(name)}
    return values | ({LOGIN: login_digest(owner)} if (owner := dig(content, dict, LOGIN)) else {})


def login_digest(owner: Mapping[str, Any]) -> str:
    return variables.digest(f"{owner.get('accountUuid')} {owner.get('organizationUuid')}")


def _state_file(folder: str) -> Path:
    return Path(folder or Path.home(), ".claude.json")


@files.cached_until_changed(maxsize=32)
def _content(path: Path, version: object) -> dict[str, Any]:
    """Return the keys of one of the client's files that concern the account. Like the client, ignore a broken file."""
    try:
        content = orjson.loads(path.read_text("utf-8-sig")) if version and path.is_file() else {}
        return {name: content.get(name) for name in ("env", LOGIN, "customApiKeyResponses", *_IN_SETTINGS)}
    except (OSError, ValueError, AttributeError):
        return {}
