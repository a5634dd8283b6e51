"""How much of a session goes into one call: less after a fault of the text, and more again once that is past."""

from memshare.llm.backend import Failure, TooLong

SMALLEST = 500


class BatchSize:
    """The size, in characters, of one session's calls during one run."""

    def __init__(self, full: int, failures: int) -> None:
        self.room = max(full >> failures, SMALLEST)
        self.longest_message = self._full = full
        self._last_answered: int | None = None
        self._may_grow = True

    def grow(self) -> None:
        """Go back to the full size, now that a call was answered."""
        self._last_answered, self.longest_message = self.room, self._full
        if self._may_grow:
            self.room = self._full

    def shrink(self, failure: Failure, lengths: list[int]) -> bool:
        """Adjust to a failed call with messages of these lengths. Return whether to try again at once."""
        if failure.blames_text and self._last_answered and self._last_answered < self.room:
            self.room, self._may_grow = self._last_answered, False
            return True
        # The middle of a message is given up only if the model cannot take that message even alone.
        if isinstance(failure, TooLong) and len(lengths) == 1:
            self.longest_message = min(self.longest_message, lengths[0]) // 2
            return self.longest_message >= SMALLEST
        return False
