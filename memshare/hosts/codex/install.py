"""Put memshare into Codex, and take it out. Each step yields a line that says what it did."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memshare import files
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts.claude_code import accounts
from memshare.hosts.codex import config, connection, rollout
from memshare.hosts.codex.config import HOOKS, Config, Hooks
from memshare.hosts.codex.connection import Connection
from memshare.hosts.codex.thread import AGENT
from memshare.hosts.hook_file import install_fallback
from memshare.hosts.json_file import HostFile, is_writable
from memshare.llm import claude as backend
from memshare.settings import Settings
from memshare.store import consents, sessions
from memshare.store.database import Database


def find(home: Home) -> Path:
    """Return Codex's home, once it is known that its files can be read."""
    folder, link = connection.codex_home(), connection.read(home)
    files.require_utf8(folder)
    if not folder.is_dir():
        raise MemshareError(f"Codex was not found in {folder}. Run it once, or set CODEX_HOME.")
    if link and files.real(link.folder) != files.real(folder) and Path(link.folder).is_dir():
        raise MemshareError(f"The Codex in {link.folder} is connected. Run `memshare disconnect codex` first.")
    Hooks(folder), Config(folder)
    return folder


def install(home: Home, folder: Path) -> Iterator[str]:
    hooks, settings, database = Hooks(folder), Config(folder), Database(home)
    install_fallback(home)
    hooks.add_hooks(home)
    lines = json.dumps(HOOKS.settings(home), indent=2, ensure_ascii=False)
    yield from _save(hooks, f"the hooks for {', '.join(HOOKS.arguments)}", lines)
    if settings.add_server(home):
        yield from _save(settings, "the MCP tools", config.server_lines(home))
    else:
        yield f"{settings.path} has an MCP server of your own named memshare, which was left as it is."
    backend.record_client(database)
    link = Connection(str(folder), _account(home, database))
    connection.save(home, link)
    _consent(database, link.account)


def uninstall(home: Home) -> Iterator[str]:
    link = connection.read(home)
    connection.file_of(home).unlink(missing_ok=True)  # First, so that a broken file of Codex's keeps nothing going.
    with suppress(MemshareError, sqlite3.DatabaseError):  # A damaged store must not stand in the way.
        if home.database.exists():
            _consent(Database(home), "")
    folder = Path(link.folder) if link else connection.codex_home()
    hooks, settings = Hooks(folder), Config(folder)
    hooks.remove_hooks()
    settings.remove_server()
    if hooks.is_changed:
        yield hooks.save_without("the hooks")
    if settings.is_changed:
        yield settings.save_without("the MCP tools")
    if link:
        yield "Codex's conversations stay stored and are still recalled. No more of them are read."
    elif not (hooks.is_changed or settings.is_changed):
        yield "Codex was not connected."


def known_rollouts(home: Home) -> list[Path]:
    link = connection.read(home)
    return list(filter(files.is_utf8, rollout.in_home(Path(link.folder)))) if link else []


def _save(file: HostFile, added: str, lines: str) -> Iterator[str]:
    if not file.is_changed:
        yield f"{file.path} already has {added}."
    elif not is_writable(file.path):
        yield from file.ask_to_add(lines)
    else:
        backup = file.back_up()
        file.save()
        yield f"Registered {added} in {file.path}." + (f" The file as it was is in {backup}." if backup else "")


def _account(home: Home, database: Database) -> str:
    """Return the Claude account that this shell distils with, or none if it uses no login."""
    if Settings.current(home).llm in ("none", "openai"):
        return ""
    return accounts.of_folder(accounts.last_folder(database)).encode()


def _consent(database: Database, account: str) -> None:
    """Let the stored conversations go to this account alone, or to none."""
    stored = {session.id for session in sessions.select(database) if session.agent == AGENT}
    consents.replace_accounts(database, stored, account)
