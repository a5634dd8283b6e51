"""The records that travel between machines. They are part of the public surface, and docs/files.md describes them."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from memshare.capture.entry import ACTIONS, SPOKEN
from memshare.errors import MemshareError
from memshare.privacy.forgotten import Part, Wording
from memshare.store import memories
from memshare.store.kinds import MemoryType
from memshare.store.memories import LONGEST_TEXT, LONGEST_TRIGGERS

# Of exports and hub tables. Raise it for any change that an older release would misread, or refuse as damage.
FORMAT = 2
_Time = Annotated[float, Field(ge=0, le=2e11)]
_Name = Annotated[str, Field(min_length=1, max_length=300)]
_LONGEST = 2 * LONGEST_TEXT  # Masks and dates can lengthen a text.
_Text = Annotated[str, Field(min_length=1, max_length=_LONGEST)]
_Triggers = Annotated[str, Field(max_length=LONGEST_TRIGGERS)]
_MemoryId = Annotated[str, Field(pattern="^m[0-9a-v]{25}$")]
_Restrictions = dict[Literal["MEMSHARE_LLM", "MEMSHARE_SYNC_CONVERSATIONS"], Literal["none", "false"]]


class Changes(TypedDict, total=False):
    text: _Text
    scope: Literal["core", "user", "project"]
    project: str
    type: MemoryType
    time: _Time
    origin: Literal["user", "rules", "model", "import"]
    importance: Annotated[int, Field(ge=1, le=5)]
    pinned: bool
    status: Literal["active", "superseded", "archived"]
    until: _Time
    superseded_by: str
    overrides: str
    promoted: _Time
    stale: _Time
    anchors: _Triggers
    situations: _Triggers
    precedes: _Triggers


class Quote(BaseModel):
    session: _Name
    message: _Name
    speaker: Literal["user", "assistant", "plan"]
    quote: str
    said: _Time


class Event(BaseModel):
    record: Literal["event"] = "event"
    id: _Name
    memory: _MemoryId
    machine: _Name
    clock: Annotated[int, Field(ge=0, lt=1 << 53)]
    time: _Time
    action: _Name
    actor: _Name
    changes: Changes
    source: Quote | None = None
    is_said_again: bool = False  # Its wording was forgotten, and its machine has kept it since then.

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        missing = {"text", "scope", "project", "type", "time", "origin"} - self.changes.keys()
        if self.action == "added" and missing:
            raise ValueError(f"a new memory needs its {min(missing)}")
        return self

    def as_stored(self) -> memories.Event:
        fields = {name: value for name, value in self if name in memories.Event._fields}
        fields["source"] = self.source and memories.Source(**dict(self.source))
        return memories.Event(number=0, **fields)


class Summary(BaseModel):
    record: Literal["summary"] = "summary"
    session: _Name
    project: str
    time: _Time
    origin: _Name
    done: str
    open: str
    next: str
    goal: str = ""
    branch: str = ""
    pull_request: Annotated[int, Field(ge=0, lt=10**9)] = 0
    is_aside: bool = False


class Match(BaseModel):
    record: Literal["match"] = "match"
    memory: _MemoryId
    time: _Time
    session: str
    query: _Name
    relevance: Annotated[float, Field(ge=0, le=1)]


class Message(BaseModel):
    record: Literal["message"] = "message"
    agent: Annotated[str, Field(pattern="^[a-z][a-z0-9-]{0,39}$")]  # It names a folder.
    session: _Name
    project: Annotated[str, Field(min_length=1)]
    started_in: str = ""  # The project in which its session started, if that is another.
    id: _Name
    kind: Annotated[str, Field(pattern=f"^(?:{'|'.join((*SPOKEN, *ACTIONS))})$")]
    text: str
    time: _Time
    branch: str = ""
    via: str = ""
    outcome: str = ""
    signature: str = ""
    folder: str = ""
    read_by: Literal[0, 1, 2] = 0  # As in distill.queue.
    variables: _Restrictions = Field(default_factory=dict)  # In an export: what its session's variables forbid.


class Alias(BaseModel):
    record: Literal["alias"] = "alias"
    project: str
    alias: Annotated[str, Field(min_length=1)]
    until: _Time | None = None


class Restriction(BaseModel):
    """Which language models may read a session and what was made of it, or a memory. See privacy.destinations."""

    record: Literal["restriction"] = "restriction"
    subject: _Name
    restriction: _Name


class Forgotten(BaseModel):
    record: Literal["forgotten"] = "forgotten"
    hash: _Name
    time: _Time
    is_local: bool = False
    since: _Time = 0
    part: Part | None = None
    wording: Wording | None = None
    keeps_memories: bool = False

    @model_validator(mode="after")
    def _has_possible_sizes(self) -> Self:
        spans = self.part.spans if self.part else ()
        sizes = [each.fingerprint.size for each in spans if each.fingerprint]
        sizes += [self.wording.fingerprint.size] if self.wording else []
        sizes += [self.part.length if self.part else 0, *(place for span in spans for place in (span.start, span.end))]
        if not all(0 <= size < 1 << 32 for size in sizes):
            raise ValueError("a size or a position is out of range")
        return self


class Pause(BaseModel):
    record: Literal["pause"] = "pause"
    start: _Time
    end: _Time


class Disabled(BaseModel):
    record: Literal["disabled"] = "disabled"
    session: _Name


class Exclusion(BaseModel):
    record: Literal["exclusion"] = "exclusion"
    project: Annotated[str, Field(min_length=1, max_length=4096)]  # A folder or a remote, as in the setting `exclude`.


# What a message has of its entry.
ENTRY_FIELDS = ("id", "kind", "text", "time", "project", "branch", "via", "outcome", "signature", "folder")
Synced = Event | Summary | Match | Message | Alias | Restriction | Forgotten
Record = Synced | Pause | Disabled | Exclusion  # The last three are in exports only.
_ANY: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="record")])
_KEYS = {
    Event: "event {id}",
    Summary: "summary {session} {time} {origin}",
    Match: "match {memory} {time} {relevance}",
    Message: "message {id}",
    Alias: "alias {project} {alias} {until}",
    Restriction: "restriction {subject} {restriction}",
    Forgotten: "forgotten {hash} {time}",
}


def key_of(record: Synced) -> str:
    """Return the key that identifies the record in the hub."""
    return _KEYS[type(record)].format_map(vars(record))


def fields_of(record: Record) -> dict[str, Any]:
    return {name: value for name, value in record if name != "record"}


def parse(fields: dict[str, Any]) -> Record:
    try:
        return _ANY.validate_python(fields)
    except ValidationError as error:
        [first, *_] = error.errors(include_input=False)
        place = ".".join(map(str, first["loc"][1:]))
        raise MemshareError(f"{place}: {first['msg']}" if place else first["msg"][:200]) from None


def encode(record: Record) -> str:
    return record.model_dump_json()


def rename_projects(record: Record, rename: Callable[[str], str]) -> None:
    if isinstance(record, Event) and "project" in record.changes:
        record.changes["project"] = rename(record.changes["project"])
    if isinstance(record, Summary | Message | Alias):
        record.project = rename(record.project)
    if isinstance(record, Message):
        record.started_in = rename(record.started_in)
    if isinstance(record, Alias):
        record.alias = rename(record.alias)
