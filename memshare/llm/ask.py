"""The one way to ask a language model: within the day's cap, backing off when it fails, and checking its answer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from memshare.errors import Cancelled
from memshare.llm import spend
from memshare.llm.backend import Backend, Failure, TooLong
from memshare.llm.claude import Claude
from memshare.llm.spend import BackOff, Spend
from memshare.privacy.policy import Destination
from memshare.store import llm_calls
from memshare.store.database import Database

T = TypeVar("T", bound=BaseModel)

_LEAST_ROOM = 1000


class CapReached(Failure):
    def __init__(self) -> None:
        super().__init__("The daily cap on calls to the language model is reached.")


def backend_for(database: Database, destination: Destination, is_cancelled: Callable[[], bool] = bool) -> Backend:
    """Return a destination's back end. `is_cancelled` says whether a call that is under way must stop."""
    from memshare.llm.openai import OpenAi  # Its HTTP library is slow to import.

    return Claude(database, destination, is_cancelled) if destination.is_login else OpenAi(destination)


class Asker:
    """Asks one destination, for one of the purposes in `spend`. Use it for one job.

    The size of each call is added to `calls`. A dry run does only that.
    """

    def __init__(
        self,
        database: Database,
        destination: Destination,
        purpose: str,
        calls: list[int] | None = None,
        is_dry_run: bool = False,
    ) -> None:
        self._database, self.destination, self._purpose, self._is_dry_run = database, destination, purpose, is_dry_run
        self._calls = [] if calls is None else calls
        self._backend = backend_for(database, destination)
        self._cap, self._room = spend.cap(destination.settings, purpose), self._backend.batch_characters
        self._is_usable: bool | None = None
        self.backend_name, self.has_answered = self._backend.name, False

    def is_usable(self) -> bool:
        """Return False if `llm` is `auto` and there is no login. Raise Failure if there was one before."""
        if self._is_usable is None:
            with self._backing_off():
                self._is_usable = self._backend.is_usable()
        return self._is_usable

    @property
    def back_off(self) -> BackOff | None:
        """The back-off that holds now. Only a call that the user asked for may go ahead in spite of one."""
        return spend.back_off(self._database, self.destination, self._purpose)

    def room_for_text(self, instructions: str) -> int:
        """Return how much text a call should take. What comes with the text may add half as much again."""
        return max(min(self._room, (self._cap.characters - len(instructions)) // 2), _LEAST_ROOM)

    def ask(self, instructions: str, text: str, schema: type[T], is_cancelled: Callable[[], bool]) -> T | None:
        """Return the answer, or None in a dry run. Raise Failure, or Cancelled once `is_cancelled` says so."""
        size, left = len(instructions) + len(text), self._left()
        if left.calls <= 0 or size > left.characters:
            raise CapReached
        if is_cancelled():
            raise Cancelled("The privacy settings have changed, so nothing was sent.")
        self._calls.append(size)
        if self._is_dry_run:
            return None

        call = llm_calls.add(self._database, self.backend_name, self._purpose, size)
        backend = backend_for(self._database, self.destination, is_cancelled)
        try:
            with self._backing_off():
                answer = schema.model_validate(backend.ask(instructions, text, schema.model_json_schema()))
        except ValidationError:
            raise Failure.malformed() from None
        except TooLong:
            self._room = self.room_for_text(instructions) // 2
            raise
        finally:  # An answer that is of no use costs as much.
            llm_calls.record_tokens(self._database, call, backend.tokens)
        self.has_answered = True
        llm_calls.mark_answered(self._database, call, len(answer.model_dump_json()))
        spend.end_back_off(self._database, self.destination, self._purpose)
        return answer

    def stop_for_text(self, failure: Failure) -> None:
        """Back off after a failure that was the text's fault. Calls for other purposes send other text, and go on."""
        spend.record_failure(self._database, str(failure), self.destination, self._purpose)

    def _left(self) -> Spend:
        today, planned = spend.today(self._database, self._purpose), self._calls if self._is_dry_run else []
        return Spend(
            self._cap.calls - today.calls - len(planned), self._cap.characters - today.characters - sum(planned)
        )

    @contextmanager
    def _backing_off(self) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            if not (self._is_dry_run or failure.blames_text):
                spend.record_failure(self._database, str(failure), self.destination, needs_user=failure.needs_user)
            raise
