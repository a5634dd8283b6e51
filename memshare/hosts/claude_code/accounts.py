"""Settle which account a Claude Code session is held with, from the client's own process and from its transcript.

The first proof settles it. Whatever contradicts that later leaves the session with no account.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from memshare import files
from memshare.hook import variables
from memshare.hook.variables import CONFIG_FOLDER
from memshare.hosts.claude_code.hook import ENTRY_POINT, PROCESS
from memshare.lenient_json import dig, object_in
from memshare.privacy import accounts, session_variables
from memshare.privacy.accounts import Account
from memshare.privacy.policy import Policy
from memshare.projects import checkouts
from memshare.store import consents
from memshare.store.consents import Evidence

_API_KEY = "ANTHROPIC_API_KEY"
_ROUTE_OR_OWNER = re.compile(rb'\{"type": ?"(?:api-request-route|session-owner)"')
_PROVIDERS = {
    **dict.fromkeys(["anthropic", "firstParty"], accounts.DIRECT),
    **dict.fromkeys("customEndpoint gateway bedrock vertex foundry mantle anthropicAws".split(), accounts.ELSEWHERE),
}
_START_BYTES = 256 << 10


def settle(
    policy: Policy, session: str, project: str, transcript: Path, read_to: int = 0, wait_seconds: float = 10
) -> None:
    """Take in the session's new runs. Given how far its transcript is read, take in that and the current login too."""
    database, runs = policy.database, session_variables.of_session(policy.home, session)
    if not read_to and consents.evidence(database, session).runs >= len(runs):
        return
    with database.transaction(wait_seconds):
        known = before = consents.evidence(database, session)
        for number, run in enumerate(runs):
            if number >= known.runs or (read_to and number == len(runs) - 1):
                known = _with_run(policy, known, run, project, transcript, is_new=number >= known.runs)
        if read_to:
            traces = _traces_in(transcript, known.position if known.position <= read_to else 0, read_to)
            in_project = _project_settings(project) if not runs else {}
            traces.update(Account("", in_project).traces)
            known = known._replace(traces=known.traces | traces, position=read_to)
        folder = config_folder(
            transcript, (runs[0] if runs else policy.brought_in_with(session)).get(CONFIG_FOLDER, "")
        )
        if (known := known._replace(runs=len(runs), folder=folder)) != before:
            consents.save_evidence(database, known)


def config_folder(transcript: Path, named: str) -> str:
    """Return the transcript's config folder, spelt as in the variable if it is that one."""
    for folder in (named, ""):
        projects = files.real(accounts.path_of(folder) / "projects")
        if (not folder or os.path.isabs(folder)) and files.real(transcript).is_relative_to(projects):
            return folder
    return str(transcript.parents[2]) if transcript.parent.parent.name == "projects" else named


def traces_at_start(transcript: Path) -> set[str]:
    return _traces_in(transcript, 0, _START_BYTES)


def _traces_in(transcript: Path, start: int, end: int) -> set[str]:
    """Return what the transcript's lines between two offsets show of the account."""
    records, traces = [], set[str]()
    with suppress(OSError), transcript.open("rb") as file:
        traces.update(() if start else _of_first_reply(file.read(_START_BYTES)))
        position, is_line_start = file.seek(start), True
        while position < end and (piece := file.readline(_START_BYTES)):
            if is_line_start and _ROUTE_OR_OWNER.match(piece):
                records.append(object_in(piece))
            position, is_line_start = position + len(piece), piece.endswith(b"\n")
    routes = [each for each in records if each.get("type") == "api-request-route"]
    owners = [each for each in records if each.get("type") == "session-owner"]
    traces |= {f"{accounts.LOGIN}={accounts.login_digest(each)}" for each in owners}
    traces |= {_PROVIDERS.get(dig(each, str, "provider"), accounts.OWNER_UNKNOWN) for each in routes}
    kinds = (accounts.BY_LOGIN, accounts.BY_KEY, accounts.BY_TOKEN)
    traces |= {each["credential"] if each.get("credential") in kinds else accounts.OWNER_UNKNOWN for each in routes}
    # The client names the owner beside each route, but only if it uses its stored login.
    return traces | ({accounts.OWNER_UNKNOWN} if len(routes) > len(owners) else set())


def _of_first_reply(content: bytes) -> Iterator[str]:
    """Detect a cloud or another maker's model in a transcript from before the client recorded its routes."""
    for line in content.splitlines():
        reply = dig(object_in(line), dict, "message") if b'"model"' in line else {}
        if (model := dig(reply, str, "model")) not in ("", "<synthetic>"):
            if not model.startswith("claude") or dig(reply, str, "id").startswith(("msg_bdrk_", "msg_vrtx_")):
                yield accounts.ELSEWHERE
            return


def _with_run(
    policy: Policy, known: Evidence, run: Mapping[str, str], project: str, transcript: Path, is_new: bool
) -> Evidence:
    """Add what one run of the client shows. `run` has the variables that its hooks recorded."""
    account = _account_of_run(
        policy, known.session, run, project, config_folder(transcript, run.get(CONFIG_FOLDER, ""))
    )
    if account is None:
        seen = Account("", accounts.passed_on(run)).traces
        is_doubtful = is_new and bool(known.account)
        return known._replace(traces=known.traces.union(seen), is_mixed=known.is_mixed or is_doubtful)
    earlier = Account.decode(known.account) if known.account else account
    was_logged_out = not (earlier.credentials or known.position or is_new)  # This run started so, before any text.
    if earlier.name(policy.database) != account.name(policy.database) and not was_logged_out:
        return known._replace(is_mixed=True)
    return known._replace(account=account.encode())  # The same account, by the latest proxy.


def _account_of_run(policy: Policy, session: str, run: Mapping[str, str], project: str, folder: str) -> Account | None:
    """Work out the account as the client does. Return None if its process could not be seen."""
    if PROCESS not in run:  # The line is from fallback.sh, or from an earlier release.
        return None
    reported = session_variables.recorded_at(policy.home, session)
    process = _process(run[PROCESS], reported) if run[PROCESS] else ({}, [])  # Older clients do not name theirs.
    if not process:
        return None
    hidden, arguments = process
    options = dict(pairwise(part for each in arguments for part in each.split("=", each.startswith("--"))))
    has_own_settings = "user" in options.get("--setting-sources", "user")
    flag = options.get("--settings", "")
    from_flag = accounts.of_settings(object_in(flag)) or (accounts.settings_in(Path(project, flag)) if flag else {})
    passed = accounts.passed_on(run)
    values = hidden | (accounts.own_settings if has_own_settings else accounts.stored_login)(folder)
    values |= _project_settings(project) | from_flag | passed | accounts.managed_settings()
    # In a terminal the client asks before it uses a key from the environment. `claude -p` would not.
    if run.get(ENTRY_POINT) == "cli" and accounts.has_rejected(folder, policy.keys.get(values.get(_API_KEY, ""), "")):
        values[_API_KEY] = passed[_API_KEY] = hidden[_API_KEY] = ""
    repeatable = {name: value for name, value in (hidden | passed).items() if name not in accounts.HANDED_OVER}
    return Account(folder, values, repeatable)


def _process(pid: str, reported: float) -> tuple[dict[str, str], Sequence[str]] | None:
    """Return the client's own account variables and its arguments. It hides some of both from its hooks.

    Only digests of the variables are kept, so a token that the client hides can be told apart, but is never used.
    """
    with suppress(psutil.Error, OSError, ValueError):
        process = psutil.Process(int(pid))
        arguments, environment = process.cmdline(), process.environ()
        # The number may have been reused, or belong to another container. A process's start is known only roughly.
        if environment and "claude" in " ".join(arguments[:2]).lower() and process.create_time() < reported + 2:
            handed_over = {name: variables.digest(pid) for name in accounts.HANDED_OVER if environment.get(name)}
            return accounts.passed_on(environment) | handed_over, arguments
    return None


def _project_settings(project: str) -> dict[str, str]:
    """Return the settings of the folder and of its repository. Those in the home folder are the user's own."""
    checkout = checkouts.around(Path(project))
    folders = [checkout.root, checkout.top, Path(project)] if checkout else [Path(project)]
    places = [folder / ".claude" for folder in folders if folder.is_absolute() and folder != Path.home()]
    paths = [place / name for place in places for name in ("settings.json", "settings.local.json")]
    return {name: value for path in paths for name, value in accounts.settings_in(path).items()}
