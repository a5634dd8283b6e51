"""Say what is sent to a language model, and ask before a conversation goes to an account that is not proven."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import click

from memshare.cli.output import say, say_heading, say_table
from memshare.display import count, printable
from memshare.distill.queue import RECENT_DAYS
from memshare.home import Home
from memshare.hook import layout, variables
from memshare.hook.variables import CONFIG_FOLDER
from memshare.hosts.registry import DEFAULT
from memshare.llm import claude
from memshare.privacy import accounts, session_variables
from memshare.privacy.accounts import Account
from memshare.privacy.session_variables import LLM
from memshare.settings import Settings
from memshare.store import consents, sessions
from memshare.store.database import Database

F = TypeVar("F", bound=Callable[..., object])


def option(command: F) -> F:
    help = "Answer the question whether Claude may read conversations that are not proven to be from your login."
    return click.option("--send-to-claude/--no-send-to-claude", "agrees", default=None, help=help)(command)


def say_what_is_sent(home: Home, account: str = "the account that each conversation is proven to be from") -> None:
    settings, database = Settings.current(home), Database(home) if home.database.exists() else None
    distilling = f"{count(settings.daily_calls, 'call')} and {count(settings.daily_chars, 'character')} a day"
    rows = {}
    if settings.daily_calls and settings.daily_chars:
        rows["conversations"] = f"New ones and the last {RECENT_DAYS} days', to distil memories. At most {distilling}."
    if settings.daily_choices:
        rows["prompts"] = (
            "Each is sent at once, with a shortlist from your past, so that the model can choose what to recall. "
            f"At most {settings.daily_choices:,} a day. `memshare config set daily_choices 0` switches that off."
        )
    local = "`memshare config set llm none` keeps everything on this machine"
    if settings.llm == "none" or not rows or (settings.llm == "openai" and not settings.llm_url):
        say("By your settings, nothing is sent to a language model.")
    elif settings.llm != "openai" and not claude.find_program(database):
        say(f"No `claude` was found, so no language model is used unless you install it. Even then, {local}.")
    else:
        reader = f"Claude ({settings.llm_model or claude.DEFAULT_MODEL}), on {account}."
        reader += " The calls count against your subscription, or are billed to your key."
        if settings.llm == "openai":
            reader = f"The endpoint in llm_url, at {urlsplit(settings.llm_url).hostname}."
        rows |= {"sent to": reader, "to send nothing": f"{local}."}
        say_heading("What is sent to a language model")
        say_table([(f"  {name}", text) for name, text in rows.items()], ["yellow", ""])
        say()


def ask_about_agent(home: Home, agent: str, title: str, answer: bool | None) -> None:
    """Say which language model will read an agent's conversations. If that would be Claude, ask first."""
    settings, database = Settings.current(home), Database(home)
    account = _account_of_shell(database, _own_folder(database))
    if answer is None and _has_agreed(database, agent, account):
        answer = True
    elif answer is None and _may_ask(home, database, answer):
        answer = _confirm(f"Send {title}'s conversations to Claude, on {account.describe()}, to distil and recall?")
    if answer:
        consents.agree(database, [agent], account.encode())
    else:
        consents.withdraw(database, [agent])
    if settings.llm in ("none", "openai") or answer:
        say_what_is_sent(home, account.describe())
    else:
        say(f"Its conversations go to no language model. `memshare connect {agent} --send-to-claude` allows that.")
    stored = Settings.load(home.config, {})
    if (stored.llm, stored.llm_url) != (settings.llm, settings.llm_url):
        say(f"This shell's variables chose that. For a session that starts without them, llm is {stored.llm}.")


def ask_about_transcripts(home: Home, paths: Sequence[Path], answer: bool | None) -> None:
    """Ask about the default host's past conversations, before they are read."""
    database, own = Database(home), _own_folder(Database(home))
    unproven = {}
    for path in paths if _may_ask(home, database, answer) else ():
        known = consents.evidence(database, layout.file_name(path.stem))
        folder, traces = DEFAULT.peek_at_account(path, own)
        unproven[known.session] = known._replace(folder=folder, traces=known.traces | traces)
    _ask_about_sessions(home, database, unproven, answer)


def ask_about_stored(home: Home, agent: str, answer: bool | None) -> None:
    """Ask about an agent's stored conversations, including those that were imported from another machine."""
    database = Database(home)
    stored = [each.id for each in sessions.select(database) if each.agent == agent]
    ids = stored if _may_ask(home, database, answer) else []
    _ask_about_sessions(home, database, {id: consents.evidence(database, id) for id in ids}, answer)


def _may_ask(home: Home, database: Database, answer: bool | None) -> bool:
    is_claude = Settings.current(home).llm in ("auto", "claude") and (answer or claude.find_program(database))
    return answer is False or bool(is_claude)


def _ask_about_sessions(
    home: Home, database: Database, evidence: Mapping[str, consents.Evidence], answer: bool | None
) -> None:
    """Ask once for each config folder, about the sessions that neither prove its account nor rule it out."""
    if answer is False:
        consents.withdraw(database, evidence)
        return
    by_folder = defaultdict(list)
    for session, known in evidence.items():
        chosen = {run.get(LLM, "").lower() for run in session_variables.of_session(home, session)}
        is_settled = known.account or consents.restriction(database, session) or chosen & {"none", "openai"}
        if not (is_settled or accounts.shown_by(known.traces, known.folder)):
            by_folder[known.folder if known.position or known.folder else _own_folder(database)].append(known)
    for folder, unproven in by_folder.items():
        account = _account_of_shell(database, folder)
        fitting = [known.session for known in unproven if account.fits(known.traces)]
        if not (ids := [id for id in fitting if not _has_agreed(database, id, account)]):
            continue
        news = f"Nothing proves which account held {count(len(ids), 'past conversation')}."
        if answer or _confirm(f"{news} Send them to Claude, on {account.describe()}, to distil memories?"):
            consents.agree(database, ids, account.encode())
        else:
            advice = f"`memshare distill --send-to-claude` sends them on {account.describe()}."
            say(f"{'' if _can_ask() else news} They go to no language model. {advice}".lstrip(), err=True)


def _has_agreed(database: Database, subject: str, account: Account) -> bool:
    earlier = consents.agreement(database, subject)
    return bool(earlier) and Account.decode(earlier).name(database) == account.name(database)


def _own_folder(database: Database) -> str:
    """Return this shell's config folder. `record_client` has made a relative one absolute."""
    claude.record_client(database)
    return accounts.last_folder(database) if os.environ.get(CONFIG_FOLDER) else ""


def _account_of_shell(database: Database, folder: str) -> Account:
    """Return the account that a config folder reaches. This shell's keys count only if it uses that folder."""
    is_own = accounts.path_of(folder) == accounts.path_of(_own_folder(database))
    return accounts.reached(folder, os.environ if is_own else variables.of_network(dict(os.environ)))


def _confirm(question: str) -> bool:
    """Ask on the terminal. Without one there is no answer, which means no."""
    return _can_ask() and click.confirm(printable(question), default=False, err=True)


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
