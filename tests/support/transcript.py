"""Lines in the shape that Claude Code writes them."""

import json
import uuid
from datetime import UTC, datetime, timedelta


def record(role, content, cwd="/home/dev/shop", session="session", when=None, **fields):
    return {
        "parentUuid": None,
        "type": role,
        "uuid": str(uuid.uuid4()),
        "sessionId": session,
        "cwd": str(cwd),
        "gitBranch": "main",
        "timestamp": (when or datetime.now(UTC)).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "message": {"role": role, "content": content},
        **fields,
    }


def conversation(cwd, session, *turns, when=None):
    return [
        record("assistant", [{"type": "text", "text": text}], cwd, session, when)
        if number % 2
        else record("user", text, cwd, session, when)
        for number, text in enumerate(turns)
    ]


def encode(*records):
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode()


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(encode(*records))


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)
