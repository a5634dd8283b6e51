"""The privacy rules: what may be stored, recalled and sent, and where to.

A policy reads the pause and the settings anew for each question, so a job that is running sees a change at once.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

import orjson

from memshare.home import Home
from memshare.hook import variables
from memshare.privacy import exclusions, ledger, session_variables
from memshare.privacy.ledger import Ledger
from memshare.privacy.session_variables import EXCLUDE, LLM, LLM_URL, SENDING, SYNC, Variables
from memshare.projects import projects
from memshare.projects.projects import Project
from memshare.settings import Settings
from memshare.store import consents, sessions
from memshare.store.database import LLM_SWITCHED_OFF, Database

_DAY = 86400


@dataclass(frozen=True)
class Account:
    """Who a conversation was held with. The values are digests."""

    folder: str  # The agent's config folder, or empty for the default.
    provider: dict[str, str]  # Empty for the agent's own provider.
    login: dict[str, str]  # Empty if none could be seen.

    def encode(self) -> str:
        return orjson.dumps(vars(self), option=orjson.OPT_SORT_KEYS).decode()

    @classmethod
    def decode(cls, text: str) -> "Account":
        return cls(**orjson.loads(text))


class Logins(Protocol):
    """The accounts of the agent whose client serves as a language model. Each has a config folder."""

    def folder_in(self, environment: Mapping[str, str]) -> str: ...

    def last_folder(self, database: Database) -> str: ...

    def path_of(self, folder: str) -> Path: ...

    def of_session(
        self, transcript: Path, project: str, environment: Mapping[str, str], was_hooked: bool
    ) -> Account | None: ...

    def obstacle(self, account: Account) -> str | None:
        """Say why the client would not reach this account now, if it would not."""


@dataclass(frozen=True)
class Destination:
    """A language model that text may go to. Two are equal if the same party would read it."""

    name: str  # A digest of the endpoint's URL, or the path of a config folder.
    settings: Settings = field(compare=False)
    config_folder: str = field(default="", compare=False)  # As the user spelt it. Empty for the default.

    @property
    def is_login(self) -> bool:
        return self.settings.llm != "openai"


@dataclass(frozen=True)
class Withheld:
    """The verdict that no language model may read a text."""

    reason: str = ""  # Empty if that is what the user chose.
    is_known: bool = True  # False if it is withheld only because nothing is known of its session.


@dataclass(frozen=True)
class Policy:
    home: Home
    database: Database
    # The variables of the command or the session that asks. A scheduled job has none.
    environment: Variables = field(default_factory=dict)
    is_asked_for: bool = False  # By a command, and not by a schedule.
    keys: Variables = field(default_factory=dict)  # API keys, by their digests. Only the server's memory has them.
    logins: Logins | None = None  # Without them, text goes only to an endpoint.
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
        recorded = [*self._recorded(session), self._brought_in_with(session) or {}]
        excluded = ",".join(values.get(EXCLUDE, "") for values in (self.environment, *recorded))
        return replace(self, environment={**self.environment, EXCLUDE: excluded}, session=session)

    @property
    def settings(self) -> Settings:
        return Settings.load(self.home.config, self.environment)

    @property
    def is_paused(self) -> bool:
        return ledger.read(self.home.forgotten).paused_since is not None

    def watch(self) -> Callable[[], bool]:
        """Return a function that says whether the user has since changed what may be sent, or where to."""

        def sending_rules() -> object:
            now = self.settings
            language_model = now.llm, now.llm_url, self.database.get(LLM_SWITCHED_OFF)
            return self.is_paused, now.exclude, now.sync_conversations, language_model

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
            return "memshare is switched off for this session by MEMSHARE_DISABLE."
        for project in filter(self.excludes, places):
            return f"{project.id} is excluded. `memshare exclude --remove` there takes it off the list."
        return None

    def may_recall(self, *places: Project) -> bool:
        """May anything be recalled in these projects? The answer holds for logging the prompt too."""
        return not self.refusal(*places)

    def may_store(self, said: float, *places: Project) -> bool:
        """May text from the time `said` be stored? It is often read later, so the pause at that time counts."""
        was_paused = self._corrected_ledger().was_paused_at(said)
        return not (was_paused or self.home.is_disabled(self.session) or any(map(self.excludes, places)))

    def may_keep_commands(self) -> bool:
        """Tell whether commands may be stored and used. Any of the session's own environments can forbid it."""
        own = [*self._recorded(self.session), self._brought_in_with(self.session) or {}] if self.session else [{}]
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

    def restrictions(self, session: str) -> dict[str, str]:
        """Return what the session's own variables forbid, for its conversation to take along in an export."""
        forbidden = {}
        for own in self._recorded(session):
            settings = Settings.load(self.home.config, own)
            # An endpoint of the session's own is no other machine's.
            if own.get(LLM_URL) or (own.get(LLM) and settings.llm == "none"):
                forbidden[LLM] = "none"
            if own.get(SYNC) and not settings.sync_conversations:
                forbidden[SYNC] = "false"
        return forbidden

    def usual_destination(self) -> Destination | Withheld:
        """Return where text goes that belongs to no session, such as what the user wrote with `remember`."""
        settings = self._llm_settings(self.environment, self.created)
        return self._destination(settings, self.environment, or_last=True) if self.may_send() else Withheld()

    def destination(self, session: str) -> Destination | Withheld:
        """Return the language model that may read a session's text."""
        stored = sessions.get(self.database, session)
        if not self.for_session(session).may_send(stored.project if stored else ""):
            return Withheld()
        if self.environment.get(LLM, "").lower() == "none":  # The command's variable overrides any session's.
            return Withheld()
        verdicts = [self._destination_under(own, session) for own in self._recorded(session)]
        verdicts = verdicts or [self._destination_under(None, session)]
        if withheld := [verdict for verdict in verdicts if isinstance(verdict, Withheld)]:
            return withheld[0]
        return verdicts[-1] if len(set(verdicts)) == 1 else Withheld("held under settings that name different models")

    def record_account(self, session: str) -> None:
        """Record the account that the session is being held with. The client's settings may change later."""
        if self.logins and (source := sessions.transcript(self.database, session)):
            recorded = self._recorded(session)
            for environment in recorded or [self._brought_in_with(session) or {}]:
                if account := self.logins.of_session(*source, environment, was_hooked=bool(recorded)):
                    consents.add_account(self.database, session, account.encode())

    def _corrected_ledger(self) -> Ledger:
        """Return the ledger, once the times in it that a wrong clock has dated ahead are corrected."""
        path = self.home.forgotten
        if ledger.read(path).times_ahead:
            # The true time is not known. One that is too early is the safer: all that was stored is named by its id.
            written, now = path.stat().st_mtime, time.time()
            last_right = written if written <= now else sessions.last_grown(self.database, now)
            ledger.correct_times(path, last_right or now - _DAY)
        return ledger.read(path)

    def _destination_under(self, own: Variables | None, session: str) -> Destination | Withheld:
        """Return the destination under one of the session's environments. `own` is None if no hook reported any."""
        brought_in, has_transcript = self._brought_in_with(session), bool(sessions.transcript(self.database, session))
        # The variables of the command that brought the session in stand in for its own, until the user asks anew.
        stand_ins = {} if self.is_asked_for or (own is not None and has_transcript) else brought_in or {}
        if own and own.get(LLM):
            since = session_variables.recorded_at(self.home, session)
        else:
            since = 0 if stand_ins.get(LLM) else self.created
        settings = self._llm_settings({**stand_ins, **self.environment, **(own or {})}, since)
        if settings.llm == "openai" and variables.DIGEST in settings.llm_url + settings.llm_key:
            return Withheld("meant for an endpoint whose key was kept only until the server exited")
        if settings.llm in ("none", "openai"):
            return self._destination(settings, {})
        if not has_transcript:
            if brought_in is None:
                return Withheld("held on another machine, or with an agent that is not connected", is_known=False)
            return self._destination(settings, brought_in)
        if own is None and brought_in is None and not self.is_asked_for:
            return Withheld("reported by no hook, so only `memshare distill` sends them", is_known=False)
        return self._account_of(session, settings)

    def _account_of(self, session: str, settings: Settings) -> Destination | Withheld:
        if not consents.accounts(self.database, session):
            self.record_account(session)
        held = list(map(Account.decode, consents.accounts(self.database, session)))
        if not held or not self.logins:
            return Withheld("read from no config folder, so the account is not known", is_known=False)
        if len({account.folder for account in held}) > 1:
            return Withheld("held with more than one config folder")
        if obstacle := next(filter(None, map(self.logins.obstacle, held)), None):
            return Withheld(obstacle)
        return Destination(str(self.logins.path_of(held[0].folder)), settings, held[0].folder)

    def _destination(self, settings: Settings, environment: Variables, or_last: bool = False) -> Destination | Withheld:
        """Return the endpoint in the settings, or else the login of the config folder that the variables name."""
        if settings.llm == "openai":
            return Destination(variables.digest(settings.llm_url), settings)
        if settings.llm == "none" or not self.logins:
            return Withheld()
        folder = self.logins.folder_in(environment) or (self.logins.last_folder(self.database) if or_last else "")
        return Destination(str(self.logins.path_of(folder)), settings, folder)

    def _llm_settings(self, environment: Variables, since: float) -> Settings:
        """Load the settings. `config set llm none` overrides the variables, set at `since`, if it came later."""
        with_keys = {name: self.keys.get(value, value) for name, value in environment.items()}
        settings, stored = Settings.load(self.home.config, with_keys), Settings.load(self.home.config, {})
        switched_off = self.database.get(LLM_SWITCHED_OFF)
        is_off = stored.llm == "none" and isinstance(switched_off, float) and switched_off > since
        return replace(settings, llm="none") if is_off else settings

    def _recorded(self, session: str) -> list[dict[str, str]]:
        return session_variables.of_session(self.home, session)

    def _brought_in_with(self, session: str) -> dict[str, str] | None:
        if source := sessions.transcript(self.database, session):
            return consents.command_variables(self.database, str(source[0]))
        stored = sessions.get(self.database, session)
        return consents.command_variables(self.database, stored.agent) if stored else None
