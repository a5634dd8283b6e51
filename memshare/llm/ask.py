"""The one way to ask a language model: within the day's cap, backing off when it fails, and checking its answer."""

from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from memshare.errors import Cancelled
from memshare.llm import spend
from memshare.llm.backend import Backend, Failure
from memshare.llm.claude import Claude
from memshare.llm.spend import Spend
from memshare.privacy.policy import Destination
from memshare.store import llm_calls
from memshare.store.database import Database

T = TypeVar("T", bound=BaseModel)


class CapReached(Failure):
    def __init__(self) -> None:
        super().__init__("The daily cap on calls to the language model is reached.")


def backend_for(database: Database, destination: Destination, is_cancelled: Callable[[], bool] = bool) -> Backend:
    """Return a destination's back end. `is_cancelled` says whether a call that is under way must stop."""
    from memshare.llm.openai import OpenAi  # Its HTTP library is slow to import.

    if destination.is_login:
        return Claude(database, destination, is_cancelled)
    return OpenAi(destination)


class Asker:
    """Asks one destination, for one of the purposes in `spend`. A dry run only counts what it would send."""

    def __init__(self, database: Database, destination: Destination, purpose: str, is_dry_run: bool = False) -> None:
        self._database, self.destination, self._purpose, self._is_dry_run = database, destination, purpose, is_dry_run
        self._backend = backend_for(database, destination)
        self._cap = spend.cap(destination.settings, purpose)
        self.backend_name = self._backend.name
        self.spent = Spend(0, 0)  # By this asker.

    def is_usable(self) -> bool:
        """Return False if `llm` is `auto` and there is no login. Raise Failure if there was one before."""
        try:
            return self._backend.is_usable()
        except Failure as failure:
            self._back_off(failure)
            raise

    def is_backing_off(self) -> bool:
        return spend.is_backing_off(self._database, self.destination.name)

    def room_for_text(self, instructions: str) -> int:
        """Return how much text the next call can take. What comes with the text may add half as much again."""
        return min(self._backend.batch_characters, (self._left().characters - len(instructions)) // 2)

    def ask(self, instructions: str, text: str, schema: type[T], is_cancelled: Callable[[], bool]) -> T | None:
        """Return the answer, or None in a dry run. Raise Failure, or Cancelled once `is_cancelled` says so."""
        size, left = len(instructions) + len(text), self._left()
        if left.calls <= 0 or size > left.characters:
            raise CapReached
        if is_cancelled():
            raise Cancelled("The privacy settings have changed, so nothing was sent.")
        self.spent = Spend(self.spent.calls + 1, self.spent.characters + size)
        if self._is_dry_run:
            return None

        call = llm_calls.add(self._database, self.backend_name, self._purpose, size)
        backend = backend_for(self._database, self.destination, is_cancelled)
        try:
            try:
                answer = schema.model_validate(backend.ask(instructions, text, schema.model_json_schema()))
            except ValidationError:
                raise Failure.malformed() from None
        except Failure as failure:
            self._back_off(failure)
            raise
        spend.record_answer(self._database, call, self.destination.name, len(answer.model_dump_json()))
        return answer

    def _left(self) -> Spend:
        today = spend.today(self._database, self._purpose)
        planned = self.spent if self._is_dry_run else Spend(0, 0)
        return Spend(*(cap - sum(used) for cap, *used in zip(self._cap, today, planned, strict=True)))

    def _back_off(self, failure: Failure) -> None:
        # The text of one prompt or one dream says nothing about the next call.
        if not self._is_dry_run and (self._purpose == spend.DISTILLING or not failure.blames_text):
            spend.record_failure(self._database, self.destination.name, str(failure), failure.needs_user)
