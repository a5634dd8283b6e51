"""The checks of an installation. They run in the caller's process, since the server may be what is wrong."""

import os
import sqlite3
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypedDict

from memshare.display import count, suggestion
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts import connections, progress
from memshare.hosts.base import Host
from memshare.hosts.installer.setup import found, left_behind
from memshare.hosts.registry import DEFAULT, HOSTS, OTHERS
from memshare.index.embedding import cache
from memshare.llm import spend
from memshare.memories import unread
from memshare.server import remote
from memshare.server.api import distilling, server, status
from memshare.settings import FIELDS, NO_MODEL, Settings, unknown_keys
from memshare.store import recovery
from memshare.store.database import DREAM_FAILURE, Database


class CheckResult(TypedDict):
    check: str
    ok: bool
    message: str


def findings(home: Home) -> list[CheckResult]:
    checks: dict[str, Callable[[], str]] = {name: partial(check, home) for name, check in _CHECKS.items()}
    connected = [host for host in OTHERS if host.is_connected(home)]
    if DEFAULT.is_connected(home) or not connected:  # Using only other agents is no fault.
        connected.append(DEFAULT)
    for host in HOSTS.values():
        if host in connected:
            checks |= _checks_of(host, home)
        elif host is not DEFAULT:
            checks[host.name] = partial(_check_unconnected, host, home)
    return [_run(home, name, check) for name, check in checks.items()]


def _checks_of(host: Host, home: Home) -> Mapping[str, Callable[[], str]]:
    if (setup := found(host, home)) and (host is DEFAULT or connections.read(home, host.name)):
        return setup.checks(remote.client())
    return {host.name: partial(_report_damage, host, home)}


def _report_damage(host: Host, home: Home) -> str:
    host.setup(home)  # If the agent cannot be found, this says why.
    raise MemshareError(f"{connections.file_of(home, host.name)} is damaged. Run `{host.command}`.")


def _check_unconnected(host: Host, home: Home) -> str:
    if copies := left_behind(host, home):
        raise MemshareError(
            f"{copies[0].path} has {copies[0].what} of memshare, but {host.title} is not connected and gets nothing. "
            f"Run `{host.command}`, or else `{host.undo_command}`."
        )
    return "not connected"


def _run(home: Home, name: str, check: Callable[[], str]) -> CheckResult:
    try:
        return {"check": name, "ok": True, "message": check()}
    except (MemshareError, OSError, sqlite3.Error) as error:
        message = str(error) if isinstance(error, MemshareError) else home.explained(error)
        return {"check": name, "ok": False, "message": message}


def _check_settings(home: Home) -> str:
    Settings.current(home)
    if unknown := unknown_keys(home.config):
        advice = suggestion(unknown[0], FIELDS) or " `memshare config` lists them."
        raise MemshareError(f"{home.config} sets {unknown[0]!r}, which is no setting.{advice}")
    return str(home.config) if home.config.exists() else "the defaults"


def _check_data(home: Home) -> str:
    if problem := home.disk_full_notice():
        raise MemshareError(problem)
    if recovery.is_damaged(home.database):
        server.stop(home)
        remote.call(server.ping)  # A new server sets it aside.
    if notice := recovery.notice(home, Database(home)):
        raise MemshareError(notice)
    if home.root.stat().st_mode & 0o077:
        raise MemshareError(f"Other users can open {home.root}. Run `chmod 700` on it.")
    return str(home.root)


def _check_server(_home: Home) -> str:
    return f"pid {remote.call(server.ping)}"


def _check_model(home: Home) -> str:
    name = Settings.current(home).model
    if name == NO_MODEL:
        return "none, by your setting: recall goes by keyword"
    if not cache.is_prepared(name):
        raise MemshareError(f"{name} is missing, so recall goes by keyword. Run `memshare reindex` to fetch it.")
    advice = f"Delete {cache.prepared_folder(name)}; run `memshare reindex`."
    if not remote.call(server.check_model):
        raise MemshareError(f"{name} does not load, so recall goes by keyword. {advice}")
    if not cache.runs_on_torch(name):
        return name
    finding = f"{name} could not be exported to ONNX, so it runs on torch, which starts slowly and takes more memory."
    if name == Settings().model:  # This one is known to export, so something went wrong.
        raise MemshareError(f"{finding} {advice}")
    return finding


def _check_capture(home: Home) -> str:
    report = status.gather(home)
    if report["failure"]:
        raise MemshareError(f"{report['failure']} Nothing is lost; see {home.log}.")
    if problems := progress.problems(Database(home)):
        others = f" Nor can {count(len(problems) - 1, 'other')}." if problems[1:] else ""
        raise MemshareError(f"{problems[0]}{others} The rest is read as usual, and `memshare ingest` tries again.")
    if report["paused"]:
        return "paused until `memshare resume`"
    return f"{count(report['passages'], 'passage')}; {count(report['skipped_lines'], 'transcript line')} skipped"


def _check_markdown(home: Home) -> str:
    if problems := unread.problems(home, Database(home)):
        raise MemshareError(" ".join(problems))
    return str(home.memories)


def _check_distill(home: Home) -> str:
    settings, database = Settings.current(home), Database(home)
    if settings.llm == "none":
        return "by the rules, since llm is none"
    if failure := spend.failure(database):
        raise MemshareError(f"{failure} The text stays queued; `memshare distill` tries again now.")
    return remote.call(distilling.describe_backend)


def _check_dream(home: Home) -> str:
    if failure := Database(home).get(DREAM_FAILURE):
        raise MemshareError(f"{failure} `memshare dream --force` tries again now.")
    settings = Settings.current(home)
    if settings.persona and not os.path.isfile(os.path.expanduser(settings.persona)):
        raise MemshareError(f"The persona {settings.persona} is no file. Run `memshare config unset persona`.")
    return f"at {settings.dream_schedule}" if settings.dreaming else "off"


def _check_sync(home: Home) -> str:
    if not (sync := status.syncing(home, Database(home))):
        return "no hub"
    if sync["failure"]:
        raise MemshareError(f"{sync['failure']} `memshare sync` tries again now.")
    return " ".join([sync["hub"], *(f"{table} is not whole yet." for table in sync["waiting"])])


_CHECKS = {
    "settings": _check_settings,
    "data": _check_data,
    "server": _check_server,
    "model": _check_model,
    "capture": _check_capture,
    "markdown": _check_markdown,
    "distill": _check_distill,
    "dream": _check_dream,
    "sync": _check_sync,
}
