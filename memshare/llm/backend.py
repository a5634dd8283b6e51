"""What the language model back ends have in common."""

import re
from typing import Any, Protocol

from memshare.display import shortened
from memshare.errors import MemshareError
from memshare.privacy.clean import one_line

_LONGEST_QUOTE = 400
_NO_CREDIT = re.compile(r"credit balance|insufficient.(?:quota|balance|credit|funds)|arrearage|余额不足", re.IGNORECASE)
_TOO_LONG = re.compile(r"context.(?:length|size|window)|(?:prompt|input|message)s? (?:is )?too long", re.IGNORECASE)
_ABOUT_THE_SETTINGS = re.compile(r"model|parameter|api.?key|account|organization|usage limit", re.IGNORECASE)


class Failure(MemshareError):
    """A failed call.

    The message is ours, and may be stored. `said` is the provider's: it could quote a conversation, so it is
    only shown.
    """

    def __init__(self, message: str, said: str = "", *, blames_text: bool = False, needs_user: bool = False) -> None:
        super().__init__(message)
        self.said = said
        self.blames_text = blames_text  # Less text, or other text, might have worked.
        self.needs_user = needs_user  # Trying again would cost money, so only the user may.

    def in_full(self) -> str:
        """Return the message, followed by the provider's own with secrets masked."""
        said = shortened(one_line(self.said[: 50 * _LONGEST_QUOTE]), _LONGEST_QUOTE)
        return f'{self} It said: "{said}"' if said else str(self)

    @staticmethod
    def malformed() -> "Failure":
        message = "The language model's answer was malformed. If this goes on, change llm_model."
        return Failure(message, blames_text=True)

    @staticmethod
    def timed_out(seconds: int) -> "Failure":
        message = f"The language model timed out after {seconds} s. If this goes on, raise llm_seconds."
        return Failure(message, blames_text=True)

    @staticmethod
    def of_status(who: str, status: object, said: str) -> "Failure":
        """Name the cause of a provider's error, from its HTTP status, if there was one, and its message."""
        if status == 402 or _NO_CREDIT.search(said):
            return Failure(f"{who} says that the account is out of credit. Add some, or set llm to none.", said)
        if not isinstance(status, int):
            return Failure(f"{who} cannot be reached. memshare waits, then tries again.", said)
        if status in (401, 403):
            return Failure(f"{who} refused the key or login (HTTP {status}). Correct it.", said)
        if status == 429:
            return Failure(f"{who} has hit a rate limit (HTTP 429). memshare waits, then tries again.", said)
        if status == 413 or _TOO_LONG.search(said):
            return TooLong(said=said)
        if status >= 500:
            return Failure(f"{who} is overloaded or down (HTTP {status}). memshare waits, then tries again.", said)
        # A content filter words its refusal as it likes. Unless that text is set aside, it holds up all the rest.
        blames_text = status in (400, 422) and not _ABOUT_THE_SETTINGS.search(said)
        message = f"{who} did not take the request (HTTP {status}). Check its address and llm_model."
        return Failure(message, said, blames_text=blames_text)


class TooLong(Failure):
    """The text and its answer do not fit the language model's context."""

    def __init__(
        self, message: str = "The text was too long for the language model. The next try sends less.", said: str = ""
    ) -> None:
        super().__init__(message, said, blames_text=True)


class Backend(Protocol):
    name: str
    batch_characters: int  # How much conversation goes in one call.
    tokens: int | None  # Sent and received in the last call, if the provider reported that.

    def is_usable(self) -> bool:
        """Return False if the setting is `auto` and there is no login. Raise Failure if there was one before."""

    def describe(self) -> str:
        """Say what does the distilling, for `doctor`, or raise Failure."""

    def ask(self, instructions: str, text: str, schema: dict[str, Any]) -> object:
        """Return the answer as parsed JSON, or raise Failure."""
