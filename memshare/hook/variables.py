"""The environment variables that govern a session's text, and the file in which its hooks record them.

Every hook imports this module, so it uses only modules that are built into the interpreter.

A record has a line of tab-separated NAME=value for each different environment that the session has run in. A value
that is or may hold a key is recorded as a digest. hooks/fallback.sh writes the same format.
"""

import os

from memshare.hook import layout

PREFIX = "MEMSHARE_"
EXCLUDE = "MEMSHARE_EXCLUDE"
DIGEST = "digest:"

# How a shell reaches the network.
NETWORK = """HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR
    CLAUDE_CODE_CERT_STORE CLAUDE_CODE_CLIENT_CERT CLAUDE_CODE_CLIENT_KEY CLAUDE_CODE_CLIENT_KEY_PASSPHRASE""".split()
# What chooses the account that `claude` reaches. memshare's own calls to it are made with the session's values.
CONFIG_FOLDER = "CLAUDE_CONFIG_DIR"
CLOUDS = """CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_MANTLE CLAUDE_CODE_USE_ANTHROPIC_AWS CLAUDE_CODE_USE_VERTEX
    CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD CLAUDE_CODE_USE_FOUNDRY""".split()
_OF_CLAUDE = ("ANTHROPIC_", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_GATEWAY", "CLAUDE_SECURESTORAGE_", *CLOUDS)
_OF_CLOUDS = ("AWS_", "AZURE_", "CLOUD_ML_", "CLOUDSDK_", "GCLOUD_", "GOOGLE_", "VERTEX_", "CLAUDE_CODE_SKIP_")
_UNSET = ("", "0", "false", "no", "off", "https://api.anthropic.com")
# A variable with one of these in its name holds no secret. Any other's value is never written down.
_HARMLESS = ("_MODEL", "REGION", "_USE_", "_SKIP_", "_PROFILE", "_PROJECT", "_CERT", "_DIR", "_PID", "_ENTRYPOINT")


def of(environment: dict[str, str], folder: str = "") -> dict[str, str]:
    """Return the variables that a hook or a command passes to the server. A relative path starts from `folder`."""
    ours = {name: value for name, value in environment.items() if name.startswith(PREFIX)}
    return {**_with_absolute_exclusions(ours, folder), **of_network(environment), **of_claude(environment)}


def of_network(environment: dict[str, str]) -> dict[str, str]:
    return {name: value for name in NETWORK if (value := environment.get(name.lower()) or environment.get(name))}


def of_claude(environment: dict[str, str]) -> dict[str, str]:
    """Return the variables that choose Claude Code's account. One that has no effect is left empty."""
    is_in_cloud = any(environment.get(name, "").strip().lower() not in _UNSET for name in CLOUDS)
    prefixes = _OF_CLAUDE + _OF_CLOUDS if is_in_cloud else _OF_CLAUDE
    found = {CONFIG_FOLDER: environment[CONFIG_FOLDER]} if CONFIG_FOLDER in environment else {}
    for name, value in environment.items():
        if name.startswith(prefixes):
            value = value.strip().rstrip("/") if name.endswith("_URL") else value.strip()
            found[name] = "" if value.lower() in _UNSET else "1" if name in CLOUDS else value
    return found


def is_disabled(environment: dict[str, str]) -> bool:
    return environment.get("MEMSHARE_DISABLE", "").lower() not in ("", "0", "false", "no", "off")


def disable(home: str, session: str) -> None:
    layout.create_data_folder(home)
    os.makedirs(os.path.join(home, layout.DISABLED, layout.file_name(session)), exist_ok=True)


def without_keys(fields: dict[str, str]) -> dict[str, str]:
    """Return the variables among a request's fields, with keys replaced by digests so that they can be stored."""
    return {
        name: digest(value) if value and not value.startswith(DIGEST) and _may_be_key(name, value) else value
        for name, value in fields.items()
        if not name.islower() and name not in ("MEMSHARE_HOME", "MEMSHARE_DISABLE")
    }


def digest(value: str) -> str:
    from _blake2 import blake2s  # `hashlib` would load OpenSSL.

    return DIGEST + blake2s(os.fsencode(value), digest_size=8).hexdigest()


def record(home: str, session: str, environment: dict[str, str]) -> None:
    """Add the environment to the session's record, unless it is already there."""
    fields = (f"{name}={value}" for name, value in sorted(without_keys(environment).items()))
    line = os.fsencode("\t".join(field.replace("\t", " ").replace("\n", " ") for field in fields))
    if line not in _lines(home, session):
        layout.create_data_folder(home)
        os.makedirs(os.path.join(home, layout.VARIABLES), 0o700, exist_ok=True)
        file = os.open(path_of(home, session), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        os.write(file, line + b"\n")
        os.close(file)


def read(home: str, session: str) -> list[dict[str, str]]:
    """Return the session's environments, oldest first. There are none if no hook has reported it."""
    lines = (line.decode(errors="replace").split("\t") for line in _lines(home, session))
    recorded = [dict(field.split("=", 1) for field in fields if "=" in field) for fields in lines]
    # fallback.sh leaves the paths as they were typed, and records the folder.
    return [_with_absolute_exclusions(each, each.pop("PWD")) if "PWD" in each else each for each in recorded]


def path_of(home: str, session: str) -> str:
    return os.path.join(home, layout.VARIABLES, layout.file_name(session))


def _may_be_key(name: str, value: str) -> bool:
    if name == "MEMSHARE_LLM_URL" or name.endswith("_PROXY"):
        return "@" in value or "?" in value
    if name.startswith(PREFIX):
        return name == "MEMSHARE_LLM_KEY"
    return "PASSWORD" in name or not any(part in name for part in _HARMLESS)


def _with_absolute_exclusions(environment: dict[str, str], folder: str) -> dict[str, str]:
    if not environment.get(EXCLUDE):
        return environment
    found = []
    for entry in (each.strip(" \t\"'") for each in environment[EXCLUDE].replace("\n", ",").split(",")):
        if entry.startswith(("/", "~", "$", "./", "../", ".:", ".;")) or entry in (".", ".."):
            paths = dict.fromkeys([entry, *entry.replace(";", ":").split(":")])  # It may be a list, like PATH.
        else:
            paths = dict.fromkeys([entry])
            found.append(entry)  # It may be a git remote.
        expanded = (os.path.expanduser(os.path.expandvars(path)) for path in paths if path)
        found += [os.path.abspath(os.path.join(folder, path)) for path in expanded]
    return {**environment, EXCLUDE: ",".join(found)}


def _lines(home: str, session: str) -> list[bytes]:
    try:
        with open(path_of(home, session), "rb") as file:
            return file.read().split(b"\n")[:-1]
    except FileNotFoundError:
        return []
