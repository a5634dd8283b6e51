from dataclasses import dataclass
from typing import Literal

# "plan" is the assistant's text that the user approved. "edit" is metadata: its text is the path of an edited file.
# "hush" is never stored, and nor is the rest of its turn, which would repeat what was just forgotten or looked up.
Kind = Literal["user", "assistant", "plan", "edit", "hush"]


@dataclass(frozen=True, slots=True)
class Entry:
    """One thing that happened in a conversation, whichever agent it was held with."""

    id: str
    kind: Kind
    text: str
    time: float
    folder: str = ""
    branch: str = ""
    session: str = ""
