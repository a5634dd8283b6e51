"""What decides where a session's text may go, besides the variables that its hooks recorded."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import orjson

from memshare.store.database import Database
from memshare.store.sqlite import LIST, as_list


class Evidence(NamedTuple):
    """What is known of the account that a session was held with. See privacy.accounts."""

    session: str
    folder: str = ""  # The config folder of its transcript.
    account: str = ""  # The encoded account that its client's process has proven.
    is_mixed: bool = False  # It also ran with another account, or with one that could not be seen.
    traces: frozenset[str] = frozenset()
    runs: int = 0  # How many of its recorded environments this covers.
    position: int = 0  # And how much of its transcript.


def evidence(database: Database, session: str) -> Evidence:
    row = database.row(Evidence, "session_accounts", "session = ?", session)
    return row._replace(traces=frozenset(orjson.loads(str(row.traces)))) if row else Evidence(session)


def save_evidence(database: Database, known: Evidence) -> None:
    database.insert("session_accounts", [known._asdict() | {"traces": as_list(sorted(known.traces))}], "REPLACE")


def agreement(database: Database, subject: str) -> str:
    """Return the encoded account to which the user agreed to send a session, or all of an agent's sessions."""
    return str(database.value("SELECT account FROM agreements WHERE subject = ?", subject) or "")


def agree(database: Database, subjects: Iterable[str], account: str) -> None:
    with database.transaction():
        database.insert("agreements", [{"subject": subject, "account": account} for subject in subjects], "REPLACE")


def withdraw(database: Database, subjects: Iterable[str]) -> None:
    database.run(f"DELETE FROM agreements WHERE subject IN {LIST}", as_list(subjects))


def restriction(database: Database, subject: str) -> str:
    """Return the restriction that came with another machine's session, or that a memory took from its session."""
    return str(database.value("SELECT restriction FROM restrictions WHERE subject = ?", subject) or "")


def restricted(database: Database) -> list[str]:
    return database.column("SELECT subject FROM restrictions")


def save_restriction(database: Database, subject: str, restriction: str) -> None:
    database.insert("restrictions", [{"subject": subject, "restriction": restriction}], "REPLACE")


def command_variables(database: Database, source: str) -> dict[str, str] | None:
    """Return the variables of the command that brought in a transcript, or an agent's conversations."""
    stored = database.value("SELECT variables FROM command_variables WHERE source = ?", source)
    return dict(orjson.loads(stored)) if stored else None


def save_command_variables(database: Database, sources: Iterable[str], variables: Mapping[str, str]) -> None:
    encoded = orjson.dumps(dict(variables)).decode()
    with database.transaction():
        database.insert("command_variables", [{"source": name, "variables": encoded} for name in sources], "REPLACE")


def drop_command_variables(database: Database, source: str) -> None:
    database.run("DELETE FROM command_variables WHERE source = ?", source)
