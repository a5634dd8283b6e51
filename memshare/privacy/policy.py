"""The privacy rules: what may be stored, recalled and sent, and where to.

A policy reads the pause and the settings anew for each question, so a job that is running sees a change at once.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

from memshare.home import Home
from memshare.hook import variables
from memshare.hook.variables import CONFIG_FOLDER, DIGEST, EXCLUDE
from memshare.privacy import accounts, destinations, exclusions, ledger, session_variables
from memshare.privacy.accounts import Account
from memshare.privacy.destinations import NO_ACCOUNT, NO_MODEL, Destination, Withheld, endpoint_name
from memshare.privacy.ledger import Ledger
from memshare.privacy.session_variables import LLM, LLM_URL, SENDING, SYNC, Variables
from memshare.projects import projects
from memshare.projects.projects import Project
from memshare.settings import Settings
from memshare.store import consents, sessions
from memshare.store.database import LLM_SWITCHED_OFF, Database
from memshare.store.memories import Memories, Memory

__all__ = ["OFF_PROMPT", "Destination", "Policy", "Withheld", "is_off_prompt"]

OFF_PROMPT = "memshare pause --session"  # As a whole prompt, this does what the command does.

_DASHES = re.compile("[–—]")  # A phone turns two hyphens into one of these.
_DAY = 86400
_SESSIONS_OF_A_PROJECT = 50  # How many of its latest sessions show which accounts it is used with.
_UNPROVEN = "whose account is not proven (`memshare distill` or `connect` asks whether to send them)"
_FOR_ANOTHER = "meant for another account or endpoint"
_KEY_IS_GONE = "held with a key, token or gateway that memshare does not have, or kept only until its server exited"


@dataclass(frozen=True)
class Policy:
    home: Home
    database: Database
    # The variables of the command or the session that asks. A scheduled job has none.
    environment: Variables = field(default_factory=dict, repr=False)
    is_asked_for: bool = False  # By a command or a hook, and not by a schedule.
    keys: Variables = field(default_factory=dict, repr=False)  # By their digests. Only the server's memory has them.
    session: str = ""
    created: float = field(default_factory=lambda: time.time())

    def for_schedule(self) -> "Policy":
        """Return the policy for work that spans sessions.

        A variable that the last sessions all had is set in the shell's profile, so it counts, unless it sends text.
        """
        usual = {name: value for name, value in session_variables.usual(self.home).items() if name not in SENDING}
        return replace(self, environment=usual, is_asked_for=False)

    def for_session(self, session: str) -> "Policy":
        """Return the policy for a session, with every exclusion that it has ever had and its MEMSHARE_DISABLE mark."""
        if not session:
            return self
        recorded = [*self._recorded(session), self.brought_in_with(session)]
        excluded = ",".join(values.get(EXCLUDE, "") for values in (self.environment, *recorded))
        return replace(self, environment={**self.environment, EXCLUDE: excluded}, session=session)

    @property
    def settings(self) -> Settings:
        return Settings.load(self.home.config, self.environment)

    @property
    def is_paused(self) -> bool:
        return ledger.read(self.home.forgotten).paused_since is not None

    def watch(self) -> Callable[[], bool]:
        """Return a function that says whether the user has since forgotten something, or changed what may be sent."""

        def sending_rules() -> object:
            now = self.settings
            language_model = now.llm, now.llm_url, self.database.get(LLM_SWITCHED_OFF)
            return (
                ledger.revision(self.home.forgotten),
                self.is_paused,
                now.exclude,
                now.sync_conversations,
                language_model,
            )

        before = sending_rules()
        return lambda: sending_rules() != before

    def excludes(self, project: Project | str) -> bool:
        """Is this project, or project id, excluded? The empty id, of core and user memories, never is."""
        if not project or not (excluded := self.settings.exclude):
            return False
        if isinstance(project, str):
            project = projects.named(self.database, project)
        return exclusions.cover(excluded, project, projects.inherited(self.database, project))

    def in_view(self, project: Project) -> dict[str, float]:
        """Return `projects.in_view`, without the other projects that are excluded."""
        view = projects.in_view(self.database, project)
        return {id: until for id, until in view.items() if id in project.ids or not self.excludes(id)}

    def refusal(self, *places: Project) -> str | None:
        """Say why nothing may be stored or recalled now in these projects, if that is so."""
        if self.is_paused:
            return "memshare is paused. `memshare resume` turns it back on."
        if self.home.is_disabled(self.session):
            return "memshare is switched off for this session."
        for project in filter(self.excludes, places):
            return f"{project.id} is excluded. `memshare exclude --remove` there takes it off the list."
        return None

    def may_recall(self, *places: Project) -> bool:
        """May anything be recalled in these projects? The answer holds for logging the prompt too."""
        return not self.refusal(*places)

    def may_store(self, said: float, *places: Project) -> bool:
        """May text from the time `said` be stored? It is often read later, so the pause at that time counts."""
        was_paused = self.was_paused_between(said, said)
        return not (was_paused or self.home.is_disabled(self.session) or any(map(self.excludes, places)))

    def was_paused_between(self, start: float, end: float) -> bool:
        return self.corrected_ledger().was_paused_between(start, end)

    def may_keep_commands(self) -> bool:
        """Tell whether commands may be stored and used. Any of the session's own environments can forbid it."""
        own = [*self._recorded(self.session), self.brought_in_with(self.session)] if self.session else [{}]
        return all(Settings.load(self.home.config, {**self.environment, **each}).keep_commands for each in own)

    def may_send(self, project: str = "") -> bool:
        """May the project's memories go to the hub, or to another agent's table?"""
        return not (self.is_paused or self.excludes(project))

    def may_sync_conversation(self, session: str) -> bool:
        values = [recorded.get(SYNC) for recorded in self._recorded(session)] or [None]
        environments = [{**self.environment, SYNC: value} if value else self.environment for value in values]
        return all(Settings.load(self.home.config, environment).sync_conversations for environment in environments)

    def may_receive_conversations(self) -> bool:
        usual = {} if self.is_asked_for else session_variables.usual(self.home)
        return Settings.load(self.home.config, {**usual, **self.environment}).sync_conversations

    def forbidding_variables(self, session: str) -> dict[str, str]:
        """Return the session's own variable that keeps its conversation from a hub, for an export to take along."""
        own = [each for each in self._recorded(session) if each.get(SYNC)]
        return {} if all(Settings.load(self.home.config, each).sync_conversations for each in own) else {SYNC: "false"}

    def brought_in_with(self, session: str) -> Variables:
        """Return the variables of the command that brought in the session's transcript, or connected its agent."""
        source = sessions.transcript(self.database, session)
        name = str(source[0]) if source else sessions.agent_of(self.database, session)
        return consents.command_variables(self.database, name) or {}

    def restriction(self, session: str) -> str:
        """Say which language models may read a session and what was made of it. See `destinations`."""
        chosen = []
        for own in (each for each in self._recorded(session) if each.get(LLM) or each.get(LLM_URL)):
            settings = Settings.load(self.home.config, own)
            if settings.llm == "openai":
                chosen.append(endpoint_name(settings.llm_url))
            elif settings.llm == "none" and own.get(LLM):
                chosen.append(NO_MODEL)
        if not chosen and isinstance(account := self._account(session), Account):
            chosen.append(account.name(self.database))
        elif not chosen and account != Withheld(_UNPROVEN):
            chosen.append(NO_ACCOUNT)
        return reduce(destinations.tighter, chosen, consents.restriction(self.database, session))

    def all_restrictions(self) -> Iterator[tuple[str, str]]:
        """Yield each session and memory that has a restriction, with that. They travel with exports and sync."""
        subjects = {*(each.id for each in sessions.select(self.database)), *consents.restricted(self.database)}
        return ((subject, found) for subject in sorted(subjects) if (found := self.restriction(subject)))

    def receive_restriction(self, subject: str, restriction: str) -> None:
        """Take in another machine's restriction. It can only tighten what holds for a session that is stored here."""
        if not (restriction.startswith(accounts.NAME_PREFIX) and sessions.get(self.database, subject)):
            earlier = consents.restriction(self.database, subject)
            consents.save_restriction(self.database, subject, destinations.tighter(earlier, restriction))

    def restrict_like_session(self, memory: str) -> None:
        """Give a memory that the asking agent wrote, and that has no source, the restriction of its session."""
        consents.save_restriction(self.database, memory, self.restriction(self.session) or NO_ACCOUNT)

    def usual_destination(self) -> Destination | Withheld:
        """Return where text goes that belongs to no session, such as what the user wrote with `remember`."""
        settings = self._llm_settings(self._command_variables, self.created)
        if settings.llm == "none" or self.is_paused:
            return Withheld()
        if settings.llm == "openai":
            return self._endpoint(settings, self.environment)
        return self._login(self._usual_account(), settings)

    def destination(self, session: str) -> Destination | Withheld:
        """Return the language model that may read a session's text. This holds from the session's first hook on."""
        if isinstance(settings := self._settings_of(session), Withheld):
            return settings
        restriction, runs = self.restriction(session), self._recorded(session)
        if restriction == NO_MODEL:
            return Withheld()
        network = variables.of_network(runs[-1] if runs else self.brought_in_with(session))
        if settings.llm == "openai":
            found = self._endpoint(settings, network)
        elif isinstance(account := self._account(session), Account):
            if 0 < consents.evidence(self.database, session).runs < len(runs):
                return Withheld()  # Its latest run is still to be looked at.
            if network:  # Its latest proxy takes the place of the one that the account was recorded with.
                others = {name: value for name, value in account.variables.items() if name not in variables.NETWORK}
                account = replace(account, variables=others | network)
            found = self._login(account, settings)
        elif restriction == self._usual_account().name(self.database):  # It is from another machine.
            found = self._login(self._usual_account(), settings)
        else:
            return Withheld(_FOR_ANOTHER) if restriction not in ("", NO_ACCOUNT) else account
        is_allowed = isinstance(found, Withheld) or destinations.allows(restriction, found.name)
        return found if is_allowed else Withheld(_FOR_ANOTHER)

    def may_show(self, destination: Destination, *, session: str = "", memory: Memory | None = None) -> bool:
        """May a stored session's text, or a memory, go into a request to this language model?"""
        if memory is None:
            settings = self._settings_of(session)
            is_chosen = isinstance(settings, Settings) and _choose(settings, destination)
            return is_chosen and destinations.allows(self.restriction(session), destination.name)
        if not self.may_send(memory.project):
            return False
        if sources := {source.session for source in Memories(self.database).sources(memory.id)}:
            return any(self.may_show(destination, session=each) for each in sources)
        if not _choose(self._llm_settings(self._command_variables, self.created), destination):
            return False
        if restriction := consents.restriction(self.database, memory.id):
            return destinations.allows(restriction, destination.name)
        # Nothing says where it was written. It goes where its project's sessions go, which were briefed with it.
        is_open = True
        for restriction in self._restrictions_in(memory.project):
            if is_open := destinations.allows(restriction, destination.name):
                break
        return is_open

    def _restrictions_in(self, project: str) -> Iterator[str]:
        ids = projects.named(self.database, project).ids if project else ()
        return map(self.restriction, sessions.latest(self.database, ids, _SESSIONS_OF_A_PROJECT))

    def _settings_of(self, session: str) -> Settings | Withheld:
        """Return the settings that choose the session's language model. Its own variables outrank the caller's."""
        is_excluded = not self.for_session(session).may_send(sessions.project_of(self.database, session))
        if is_excluded or self.home.is_disabled(session) or self.environment.get(LLM, "").lower() == "none":
            return Withheld()
        runs = self._recorded(session)
        # The variables of the command that brought it in stand in for its own, until the user runs another.
        is_replaced = (self.is_asked_for and not self.session) or (runs and sessions.transcript(self.database, session))
        stand_ins = {} if is_replaced else self.brought_in_with(session)
        found = []
        for own in runs or [{}]:
            since = session_variables.recorded_at(self.home, session) if own.get(LLM) else 0
            variables = {**stand_ins, **self._command_variables, **own}
            found.append(self._llm_settings(variables, since if own.get(LLM) or stand_ins.get(LLM) else self.created))
        if any(settings.llm == "none" for settings in found):
            return Withheld()
        if len({settings.llm == "openai" and settings.llm_url for settings in found}) > 1:
            return Withheld("held under settings that name different models")
        return found[-1]

    def _account(self, session: str) -> Account | Withheld:
        """Return the account that is proven to have held the session, or else the one that the user agreed to."""
        known = consents.evidence(self.database, session)
        subjects = session, sessions.agent_of(self.database, session)
        account = Account.decode(known.account) if known.account else accounts.shown_by(known.traces, known.folder)
        if known.is_mixed or (account and not account.fits(known.traces)):
            return Withheld("held with more than one account")
        if not account and (agreed := next(filter(None, (consents.agreement(self.database, s) for s in subjects)), "")):
            account = Account.decode(agreed)
        return account if account and account.fits(known.traces) else Withheld(_UNPROVEN)

    def _usual_account(self) -> Account:
        folder = self.environment.get(CONFIG_FOLDER) or accounts.last_folder(self.database)
        return accounts.reached(folder, self.environment)

    def _login(self, account: Account, settings: Settings) -> Destination | Withheld:
        """Return the call that reaches the account now, if any does."""
        in_settings = accounts.own_settings(account.folder) | accounts.managed_settings()
        needed = {name: value for name, value in account.variables.items() if value and in_settings.get(name) != value}
        if (restored := self._with_keys(needed)) is None:
            return Withheld(_KEY_IS_GONE)
        name, reached = account.name(self.database), accounts.reached(account.folder, account.variables)
        if reached.name(self.database) != name:
            other = "provider or gateway" if reached.provider != account.provider else "login or key"
            return Withheld(f"held with another {other} than {accounts.path_of(account.folder)} is set up for")
        return Destination(name, settings, restored | ({CONFIG_FOLDER: account.folder} if account.folder else {}))

    def _endpoint(self, settings: Settings, environment: Variables) -> Destination | Withheld:
        network = self._with_keys(variables.of_network(environment))
        if network is None or DIGEST in settings.llm_url + settings.llm_key:
            return Withheld("meant for an endpoint whose key was kept only until the server exited")
        return Destination(endpoint_name(settings.llm_url), settings, network)

    def _with_keys(self, recorded: Mapping[str, str]) -> dict[str, str] | None:
        """Put the keys back in place of their digests. Return None if one is not known."""
        restored = {name: self.keys.get(value, value) for name, value in recorded.items()}
        return None if any(value.startswith(DIGEST) for value in restored.values()) else restored

    @property
    def _command_variables(self) -> Variables:
        return session_variables.of_command(self.environment, self.session)

    def _llm_settings(self, environment: Variables, since: float) -> Settings:
        """Load the settings. `config set llm none` overrides the variables, set at `since`, if it came later."""
        with_keys = {name: self.keys.get(value, value) for name, value in environment.items()}
        settings, stored = Settings.load(self.home.config, with_keys), Settings.load(self.home.config, {})
        switched_off = self.database.get(LLM_SWITCHED_OFF)
        is_off = stored.llm == "none" and isinstance(switched_off, float) and switched_off > since
        return replace(settings, llm="none") if is_off else settings

    def corrected_ledger(self) -> Ledger:
        """Return the ledger, once the times in it that a wrong clock has dated ahead are corrected."""
        path = self.home.forgotten
        if ledger.read(path).times_ahead:
            # The true time is not known. One that is too early is the safer: all that was stored is named by its id.
            written, now = path.stat().st_mtime, time.time()
            last_right = written if written <= now else sessions.last_grown(self.database, now)
            ledger.correct_times(path, last_right or now - _DAY)
        return ledger.read(path)

    def _recorded(self, session: str) -> list[Variables]:
        return session_variables.of_session(self.home, session)


def is_off_prompt(prompt: str) -> bool:
    return (
        len(prompt) < 100 and _DASHES.sub("--", " ".join(prompt.lower().strip().strip("`.!。").split())) == OFF_PROMPT
    )


def _choose(settings: Settings, destination: Destination) -> bool:
    """Tell whether the settings send text to this kind of language model: a login, or this very endpoint."""
    if settings.llm == "openai":
        return endpoint_name(settings.llm_url) == destination.name
    return settings.llm != "none" and destination.is_login
