"""Bring a data folder of any earlier format up to date. Add a migration for each change; never edit a released one.

Each runs once, in a transaction on memory.db. One that also changes files must be safe to run again after a crash.
"""

from importlib import import_module

from memshare.home import Home
from memshare.store.sqlite import SqliteFile

# By name, so that a command imports only those that it has to run.
MIGRATIONS = [
    "m001_tables",
    "m002_accounts",
    "m003_triggers",
    "m004_columns",
    "m005_projects",
    "m006_forgets",
    "m007_evidence",
]


def run(database: SqliteFile, home: Home) -> None:
    done = database.version()
    for number, name in enumerate(MIGRATIONS[done:], start=done + 1):
        with database.transaction():
            if database.version() < number:  # Another process may have got here first.
                import_module(f"{__name__}.{name}").migrate(database, home)
                database.set_version(number)
