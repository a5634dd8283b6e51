"""The interface between memshare and a host. A method with a body is optional.

A host's folder has `hook.py` (see `hosts.hook.HostHook`), `host.py` with its Host, a Setup and a Reader.
"""

import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

import orjson

from memshare import files
from memshare.home import Home
from memshare.hook.transport import Request
from memshare.hosts import connections
from memshare.privacy.policy import Policy
from memshare.storage import Storage
from memshare.sync.imports import Statement

if TYPE_CHECKING:
    from memshare.hosts.installer.setup import Setup

T = TypeVar("T")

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
    is_saved: bool = True  # False for a prompt that must not be logged: a /forget, or one that the host does not save.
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

    def admit(self, event: Event) -> None:
        """Settle what the event's session allows, before the event is answered. Any thread may call this."""
        return

    def notice(self, event: Event) -> None:
        """Record that the event's session is running."""
        return

    def may_log(self, event: Event) -> bool:
        return event.is_saved

    def mirror_notes(self) -> None:
        """Copy the host's own notes to the memories, unless the reader does that all the time."""
        return

    def publish(self, policy: Policy | None = None, from_shell: Mapping[str, str] | None = None) -> str | None:
        """Update the host's copies of our memories, and return any problem. Do not call it on the writer's thread.

        With no policy, only withdraw those that no longer hold.
        """
        return None


class Option(NamedTuple):
    """An option of `connect`. Its value is None unless it is given."""

    flag: str  # As click declares it, such as "--publish/--no-publish".
    help: str
    metavar: str = ""  # Set for an option that says which installation is meant. `disconnect` has those too.


NO_BACKFILL = Option("--no-backfill", "Do not read the conversations that you have had so far.")


class Host(ABC):
    """An agent. Its `host.py` has a subclass, and an instance of that named HOST.

    Every command loads all hosts, so `reader` and `setup` import their classes only when they are called.
    """

    name: str  # As it is stored, and as `hosts.NAMES` lists it.
    title: str
    project: str = ""  # If its conversations belong to no folder, the project that they are all filed under.
    keeps_blocks: bool = True  # A block stays in the agent's context after its turn.
    keeps_start_text: bool = True  # The text given at a start is still there once the session is resumed or forked.
    most_bytes: int = sys.maxsize  # In a block or a briefing, as UTF-8.
    # Tells the user how to change a mirrored note, by the origin of its memory.
    mirrors: Mapping[str, str] = MappingProxyType({})
    resumes: str = ""  # The command that resumes a session, given its id.
    mcp_client: str = ""  # The name that it gives to an MCP server.
    options: Sequence[Option] = (NO_BACKFILL,)

    @property
    def command(self) -> str:
        return f"memshare connect {self.name}"

    @property
    def undo_command(self) -> str:
        return f"memshare disconnect {self.name}"

    @abstractmethod
    def parse(self, request: Request, home: Home) -> Event:
        """Parse a hook's input. The probe of `doctor` has only the fields `session_id` and `prompt`."""

    @abstractmethod
    def reply(self, event: Event, block: str, notices: Sequence[str]) -> bytes:
        """Return what the hook prints. The block is for the LLM, and the notices are for the user."""

    @abstractmethod
    def reader(self, storage: Storage, policy: PolicyMaker) -> Reader: ...

    @abstractmethod
    def setup(self, home: Home, options: Mapping[str, Any] | None = None) -> "Setup": ...

    def owns(self, transcript: Path) -> bool:
        """Tell whether a transcript is this host's, by its path. One that no host claims is the default host's."""
        return False

    def versions(self, transcripts: Sequence[Path]) -> dict[Path, files.Version]:
        """Return the version of each transcript that exists and can be read now.

        That is two numbers that change when it does, the second never 0 if it has text, and its time in nanoseconds.
        """
        return {path: version for path in transcripts if (version := files.version(path)) and path.is_file()}

    def session_of_call(self, meta: Mapping[str, Any]) -> str:
        """Return the session that calls an MCP tool, given the call's `_meta`, if one MCP server serves several."""
        return ""

    def searched_text(self, prompt: str) -> str:
        """Return the text to search for: none if the host wrote the prompt, or if it is one of our commands."""
        return prompt

    def resume_command(self, session: str, folder: str) -> str | None:
        """Return the shell command that resumes a session which started in the folder, if there is one."""
        return f"cd {shlex.quote(folder)} && {self.resumes} {shlex.quote(session)}" if self.resumes else None

    def is_connected(self, home: Home) -> bool:
        return connections.file_of(home, self.name).exists()

    def check_access(self, home: Home, request: Request) -> None:
        """Raise MemshareError if the agent may not use the tools now."""
        return

    def notices(self, home: Home, event: Event) -> list[str]:
        """Return what to tell the user at a session's start, such as that an upgrade needs a step of theirs."""
        return []

    def problems(self, home: Home) -> list[str]:
        """Return what keeps the host's data from being read, apart from single transcripts."""
        return []

    def status(self, home: Home) -> tuple[dict[str, Any], list[str]]:
        """Return what `status` says of a connected host, as JSON and as lines."""
        folder = connections.read(home, self.name).get("folder", "")
        return {"folder": folder}, [folder]

    def shell_variables(self, home: Home) -> dict[str, str]:
        """Return the variables of this shell that `Reader.publish` needs. The server has no other way to know them."""
        return {}

    def persona(self, home: Home) -> Path | None:
        """Return the file that describes the agent's voice."""
        return None

    def parse_export(self, text: str) -> list[Statement] | None:
        """Parse an export of the host's own memory. Return None if the host has no such format."""
        return None


class DefaultHost(Host):
    """The host that `install-hooks` connects."""

    @property
    def command(self) -> str:
        return "memshare install-hooks"

    @property
    def undo_command(self) -> str:
        return "memshare uninstall-hooks"

    @abstractmethod
    def peek_at_account(self, transcript: Path, config_folder: str) -> tuple[str, set[str]]:
        """Return a transcript's config folder, spelt as given if it is that one, and its first traces of an account."""

    @abstractmethod
    def switch_status_line(self, home: Home, is_on: bool) -> list[str]:
        """Make `memshare statusline` the agent's status line, or undo that. Say what was done."""

    @abstractmethod
    def parse_status_line(self, payload: bytes) -> Event:
        """Parse the status line's input. What it lacks is empty."""


class Writer(Protocol):
    """The server's one thread that changes the session files, the memories, their Markdown files and the index."""

    readers: Mapping[str, Reader]  # By the host's name.

    def write(self, function: Callable[[], T], is_one_of_many: bool = False) -> T:
        """Run the function on this thread, reading the user's edits first and updating Markdown and index after.

        A Markdown file is rewritten whole, so after one write of many that may be left to a later one.
        """

    def submit(self, function: Callable[[], object]) -> Future[Any]:
        """Queue the function and return at once. If it fails, that is logged."""

    def catch_up(self, readers: Iterable[Reader], is_urgent: bool = True) -> bool:
        """Index what running sessions have said, and return whether there was any. Call it on this thread."""

    def pending(self) -> dict[str, int]:
        """Count what is still to be read, indexed and embedded."""

    def take_in_edits(self, timeout: float) -> None:
        """Wait until edits to the Markdown files, and what was said while no server ran, are in effect."""

    def read_commits(self, seconds: float) -> None:
        """Wait, at most this long, until the new commits of the projects in use can be searched."""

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
