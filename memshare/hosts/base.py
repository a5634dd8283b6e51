"""The interface between memshare and a host. A method with a body is optional."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import orjson

from memshare.client import Client
from memshare.home import Home
from memshare.hook.transport import Request
from memshare.privacy.policy import Policy
from memshare.storage import Storage
from memshare.store.database import Database
from memshare.sync.imports import Statement

T = TypeVar("T")

LONGEST_LINE = 32 << 20  # In a transcript, in bytes.

# A check returns what it found, or raises MemshareError with the fault and its fix.
Check = Callable[[Home, Client], str]
# Returns the policy under these variables or, given None, the one for scheduled work.
PolicyMaker = Callable[[Mapping[str, str] | None], Policy]


@dataclass(frozen=True)
class Event:
    """What a hook reports, whichever agent ran it."""

    # "start" of a session; "prompt"; "failure" of a command; "subagent", for the start of one. Lines that take seconds
    # to choose go with "choose", which repeats a prompt and is not waited for, or else with "tool", after a tool call.
    kind: str
    session: str
    folder: str = ""  # Where the session started, which decides its project.
    current_folder: str = ""
    transcript: str = ""
    text: str = ""  # The prompt as the user typed it, or what the failed command printed.
    command: str = ""  # The one that failed.
    subagent: str = ""  # Its id, if the event is a subagent's.
    source: str = ""  # Why a session starts: "startup", "resume", "fork", "compact" or "clear".
    parent: str = ""  # The session that a fork came from, if the host says.
    idle_seconds: float = 0  # Since the last response, for a session that is resumed or forked.
    is_saved: bool = True  # False if the user has told the host to keep no record of the session.
    is_owner: bool = True  # Nothing is recalled for anyone else.
    loaded: Sequence[str] = ()  # Statements that the agent has in its context anyway.


class Reader(Protocol):
    """Follows one host's conversations and notes in the server. Methods run on the writer's thread, unless noted."""

    def count_waiting(self) -> int:
        """Return how many transcripts are known to have unread text."""

    def read_live(self, is_urgent: bool) -> list[Path]:
        """Read what running sessions have said, and return their session files. If urgent, look for changes first."""

    def read_backlog(self) -> list[Path]:
        """Read a little of the older history, and return the session files: none once it is all read."""

    def rescan(self, paths: Sequence[Path] = ()) -> None:
        """Check every transcript at the next step, including these."""

    def seconds_to_wait(self, event: Event) -> float:
        """Return how long a prompt should wait for `read_live`. Any thread may call this."""

    def notice(self, event: Event) -> None:
        """Record that the event's session is running."""
        return

    def may_log(self, event: Event) -> bool:
        return True

    def mirror_notes(self) -> None:
        """Copy the host's own notes to the memories, unless the reader does that all the time."""
        return

    def publish(self, policy: Policy | None = None, from_shell: Mapping[str, str] | None = None) -> str | None:
        """Update the host's copies of our memories, and return any problem. Do not call it on the writer's thread.

        With no policy, only withdraw those that no longer hold.
        """
        return None


class Host(Protocol):
    name: str  # As it is stored.
    title: str
    project: str = ""  # If its conversations belong to no folder, the project that they are all filed under.
    keeps_blocks: bool = True  # A block stays in the agent's context after its turn.
    most_bytes: int = sys.maxsize  # In a block or a briefing, as UTF-8.
    mirrors: Mapping[str, str]  # Tells the user how to change a mirrored note, by the origin of its memory.

    def parse(self, request: Request, home: Home) -> Event: ...

    def reply(self, event: Event, block: str, notices: Sequence[str]) -> bytes:
        """Return what the hook prints. The block is for the LLM, and the notices are for the user."""

    def reader(self, storage: Storage, policy: PolicyMaker) -> Reader: ...

    def checks(self) -> Mapping[str, Check]:
        """Return `doctor`'s checks, by name."""

    def searched_text(self, prompt: str) -> str:
        """Return the text to search for: none if the host wrote the prompt, or if it is one of our commands."""
        return prompt

    def is_connected(self, home: Home) -> bool:
        return True

    def check_access(self, home: Home) -> None:
        """Raise MemshareError if the agent may not use the tools now."""
        return

    def count_unread(self, home: Home, database: Database) -> int:
        """Count the transcripts that are still to be read, without the server."""
        return 0

    def status(self, home: Home) -> dict[str, Any]:
        """Return the keys that this host adds to `status`."""
        return {}

    def persona(self, home: Home) -> Path | None:
        """Return the file that describes the agent's voice."""
        return None

    def parse_export(self, text: str) -> list[Statement] | None:
        """Parse an export of the host's own memory. Return None if the host has no such format."""
        return None


class Writer(Protocol):
    """The server's one thread that changes the session files, the memories, their Markdown files and the index."""

    readers: Mapping[str, Reader]  # By the host's name.

    def write(self, function: Callable[[], T]) -> T:
        """Run the function on this thread, reading the user's edits first and updating Markdown and index after."""

    def submit(self, function: Callable[[], object]) -> Future[Any]:
        """Queue the function and return at once. If it fails, that is logged."""

    def catch_up(self, readers: Iterable[Reader], is_urgent: bool = True) -> bool:
        """Index what running sessions have said, and return whether there was any. Call it on this thread."""

    def pending(self) -> dict[str, int]:
        """Count what is still to be read, indexed and embedded."""

    def take_in_edits(self, timeout: float) -> None:
        """Wait until edits to the Markdown files, and what was said while no server ran, are in effect."""

    def open_index(self, timeout: float) -> None:
        """Wait until the search tables are open. A server that has just started puts that off otherwise."""

    def rebuild_index(self) -> None: ...

    def stuck_notice(self) -> str:
        """Return a message for the user if one step is taking minutes."""


class HostContext(Protocol):
    """The first argument of the operations that a host defines."""

    @property
    def state(self) -> Storage: ...

    @property
    def writer(self) -> Writer: ...

    @property
    def policy(self) -> Policy: ...


def text_field(fields: Mapping[str, Any], name: str) -> str:
    """Return a field of a hook's input as text, without the lone surrogates that no file or database accepts."""
    return str(fields.get(name) or "").encode(errors="replace").decode()


def json_reply(event: Event, block: str, notices: Sequence[str], tool_event: str) -> bytes:
    """Return a reply in the form that several hosts share. They differ in the event that follows a tool call."""
    names = {"start": "SessionStart", "subagent": "SubagentStart", "failure": tool_event, "tool": tool_event}
    reply: dict[str, object] = {"systemMessage": "\n".join(notices)} if notices else {}
    if block:
        name = names.get(event.kind, "UserPromptSubmit")
        reply["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": block}
    return orjson.dumps(reply) if reply else b""
