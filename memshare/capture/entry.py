from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

# What was said. "plan" is the assistant's text that the user approved.
SPOKEN = ("user", "assistant", "plan")
# What was done. The text of each kind is:
#   edit     the path of the file
#   command  the command line
#   tasks    lines of the agent's task list: "[ ] open", "[x] done" or "[-] dropped", with "#id" if only some are given
#   pr       the number of a pull request
#   rewind   the ids of the messages that the user took back
ACTIONS = ("edit", "command", "tasks", "pr", "rewind")
# "skip" and "forget" have no text. They mark a look-up in memory and the agent's call of `forget`. See turns.py.
Kind = Literal["user", "assistant", "plan", "edit", "command", "tasks", "pr", "rewind", "skip", "forget"]
Opening = Literal["prompt", "command"] | None  # How an entry opens a turn. What is typed during one opens none.

# Who wrote a message, if it was neither a person nor the session's own assistant: a program or a timer, a subagent, or
# another agent. A prompt that the transcript does not prove to be a person's counts as a program's.
PROGRAM, SUBAGENT, AGENT = "program", "subagent", "agent"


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
    opens_turn: Opening = None
    via: str = ""
    senders: tuple[str, ...] = ()  # Of a prompt that was relayed from a chat app. They are not stored.
    moved_to: str = ""  # Where a command left the shell. Its `folder` is where it started. This is not stored.
    outcome: str = ""  # Of a command, as is the signature. See commands.py.
    signature: str = ""
    project: str = ""  # Set once it is stored. Until then, only if it is not its session's.


def rewound_ids(entries: Iterable[Entry]) -> set[str]:
    """Return the ids of the messages that the rewinds among these entries take back."""
    return {id for entry in entries if entry.kind == "rewind" for id in entry.text.split()}
