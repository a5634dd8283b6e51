"""Let a language model choose what to recall while the agent is already at work. No prompt waits for it."""

import logging
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from memshare.errors import MemshareError
from memshare.hook import layout
from memshare.llm import spend
from memshare.privacy.policy import Destination
from memshare.text import similarity
from memshare.text.steering import only_carries_on

if TYPE_CHECKING:
    from memshare.recall.history import Asked
    from memshare.recall.pack import Line
    from memshare.recall.situation import Situation

_SESSIONS_KEPT = 64
# Each has a hook waiting for it, which takes one of the server's threads. More would hold up prompts if a model hangs.
_MOST_AT_ONCE = 8
_SAME_SUBJECT = 0.5
_LOGIN_CHECK_SECONDS = 600
_PROMPT_SECONDS = 6  # The hook that collects a choice starts with the prompt's own, and may get here first.
_log = logging.getLogger(__name__)


@dataclass
class Choice:
    asked: "Asked"
    lines: "Future[list[Line]]"
    is_stale: Callable[[], bool]  # Something was forgotten since, or the privacy settings have changed.


@dataclass
class _Session:
    prompt: str = ""  # The last one, until a hook has come to collect its choice.
    choice: Choice | None = None  # Until it is collected.
    judged: set[str] = field(default_factory=set)  # The last shortlist.
    judged_for: str = ""  # The prompt that it was for.


class Choices:
    """The choices that are under way or wait to be delivered. Any thread may use it."""

    def __init__(self, home: Path) -> None:
        self._home = str(home)
        self._sessions: OrderedDict[str, _Session] = OrderedDict()
        self._changed = threading.Condition()
        self._threads = ThreadPoolExecutor(_MOST_AT_ONCE)
        self._under_way: set[Future[list[Line]]] = set()
        self._logins: dict[Destination, tuple[bool, float]] = {}  # Whether each was usable, and when that was seen.

    def destination(self, situation: "Situation") -> Destination | None:
        """Return the model that would choose for this session, if one may and can now."""
        policy, database = situation.policy, situation.storage.database
        if not (policy.settings.daily_choices and situation.session and situation.listener.keeps_blocks):
            return None
        if not isinstance(destination := policy.destination(situation.session), Destination):
            return None
        is_capped = spend.today(database, spend.CHOOSING).calls >= destination.settings.daily_choices
        is_off = (
            is_capped
            or len(self._under_way) >= _MOST_AT_ONCE
            or spend.back_off(database, destination, spend.CHOOSING)
            or self._known_login(destination) is False
        )
        return None if is_off else destination

    def begin(self, situation: "Situation", asked: "Asked", searched: str, destination: Destination | None) -> None:
        """Note a prompt, and start to choose for it if there is a destination."""
        with self._changed:
            session = self._sessions.pop(asked.session, _Session())
            self._sessions[asked.session] = session
            session.prompt = asked.prompt
            if destination and not only_carries_on(searched[:2000]):
                is_stale = situation.policy.watch()
                lines = self._threads.submit(self._choose, situation, searched, destination, session, is_stale)
                session.choice = Choice(asked, lines, is_stale)
                self._under_way.add(lines)
                lines.add_done_callback(self._under_way.discard)
                lines.add_done_callback(lambda done: self._announce(asked.session, done))
            if len(self._sessions) > _SESSIONS_KEPT:
                self._sessions.popitem(last=False)
            self._changed.notify_all()

    def wait_for(self, session: str, prompt: str, seconds: float) -> Choice | None:
        """Wait for the choice for this prompt, and hand it over."""

        def has_arrived() -> bool:
            return session in self._sessions and self._sessions[session].prompt == prompt

        with self._changed:
            if not self._changed.wait_for(has_arrived, _PROMPT_SECONDS):
                return None
            state = self._sessions[session]
            state.prompt, state.choice, choice = "", None, state.choice
        if choice and not wait([choice.lines], seconds).done:
            return None
        self._unmark(session)
        return choice

    def take_ready(self, session: str) -> Choice | None:
        """Hand over the session's choice if it is made and nobody has collected it."""
        with self._changed:
            state = self._sessions.get(session)
            if choice := state.choice if state and state.choice and state.choice.lines.done() else None:
                self._sessions[session].choice = None
        self._unmark(session)
        return choice

    def _choose(
        self,
        situation: "Situation",
        prompt: str,
        destination: Destination,
        session: _Session,
        is_stale: Callable[[], bool],
    ) -> "list[Line]":
        from memshare.llm.ask import Asker
        from memshare.recall import chooser, recall

        try:
            asker = Asker(situation.storage.database, destination, spend.CHOOSING)
            if self._known_login(destination) is None:
                self._logins[destination] = asker.is_usable(), time.monotonic()
            if self._known_login(destination):
                rows = chooser.candidates(situation, prompt, destination)
                # In a small store every prompt has the same shortlist, so the subject must be the same too.
                is_same_subject = similarity.coverage(session.judged_for, prompt) >= _SAME_SUBJECT
                if not rows or (is_same_subject and session.judged.issuperset(row.id for row in rows)):
                    return []
                session.judged, session.judged_for = {row.id for row in rows}, prompt
                return chooser.choose(situation, prompt, rows, asker, is_stale)
        except MemshareError as error:
            _log.info("No language model chose: %s", error)
        except Exception:
            _log.exception("Choosing failed")
        return recall.for_prompt(situation, prompt).block.lines

    def _known_login(self, destination: Destination) -> bool | None:
        is_usable, seen = self._logins.get(destination, (None, 0.0))
        return is_usable if time.monotonic() - seen < _LOGIN_CHECK_SECONDS else None

    def _announce(self, session: str, done: "Future[list[Line]]") -> None:
        """Leave the marker that makes a host's tool hook ask for the lines."""
        with self._changed:
            state = self._sessions.get(session)
            if state and state.choice and state.choice.lines is done and not done.exception() and done.result():
                os.makedirs(os.path.join(self._home, layout.WAITING), exist_ok=True)
                Path(layout.waiting_file(self._home, session)).touch()

    def _unmark(self, session: str) -> None:
        Path(layout.waiting_file(self._home, session)).unlink(missing_ok=True)
