"""Add the agent to the recalls that release 0.1.0 logged, where the session is stored."""

from memshare.home import Home
from memshare.store.sqlite import SqliteFile


def migrate(database: SqliteFile, home: Home) -> None:
    agent = "(SELECT agent FROM sessions WHERE id = session)"
    database.run(f"UPDATE recalls SET why = json_set(why, '$.host', {agent}) WHERE json_extract(why, '$.host') IS NULL")
