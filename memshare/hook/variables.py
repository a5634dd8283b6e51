"""The environment variables that govern a session's text, and the file in which its hooks record them.

Every hook imports this module, so it uses only modules that are built into the interpreter.

A record has a line of tab-separated NAME=value for each different environment that the session has run in. A value
that is or may hold a key is recorded as a digest. hooks/fallback.sh writes the same format.
"""

import os

from memshare.hook import layout

PREFIX = "MEMSHARE_"
DIGEST = "digest:"


def is_disabled(environment: dict[str, str]) -> bool:
    return environment.get("MEMSHARE_DISABLE", "").lower() not in ("", "0", "false", "no", "off")


def disable(home: str, session: str) -> None:
    layout.create_data_folder(home)
    os.makedirs(os.path.join(home, layout.DISABLED, layout.file_name(session)), exist_ok=True)


def without_keys(fields: dict[str, str]) -> dict[str, str]:
    """Return the variables among a request's fields, with keys replaced by digests so that they can be stored."""
    storable = {}
    for name, value in fields.items():
        if name == "MEMSHARE_LLM_KEY" or (name == "MEMSHARE_LLM_URL" and ("@" in value or "?" in value)):
            storable[name] = value and digest(value)
        elif not name.islower() and name not in ("MEMSHARE_HOME", "MEMSHARE_DISABLE"):
            storable[name] = value
    return storable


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
    return [dict(field.split("=", 1) for field in fields if "=" in field) for fields in lines]


def path_of(home: str, session: str) -> str:
    return os.path.join(home, layout.VARIABLES, layout.file_name(session))


def _lines(home: str, session: str) -> list[bytes]:
    try:
        with open(path_of(home, session), "rb") as file:
            return file.read().split(b"\n")[:-1]
    except FileNotFoundError:
        return []
