"""The records that travel between machines. They are part of the public surface, and docs/files.md describes them."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from memshare.errors import MemshareError
from memshare.privacy.forgotten import Part, Wording
from memshare.recall.render import mark_line_ends
from memshare.store.memories import LONGEST_TEXT
from memshare.store.migrations.m004_projects import current_ids

# Later formats add only keys, which format 1 passes over; for a new kind or value it would skip the whole batch.
# So exports and hub tables keep this number.
FORMAT = 1
_Time = Annotated[float, Field(ge=0, le=2e11)]
_Name = Annotated[str, Field(min_length=1, max_length=300)]
_LONGEST = 2 * LONGEST_TEXT  # Masks and dates can lengthen a text.
_Text = Annotated[str, Field(min_length=1, max_length=_LONGEST)]
_Triggers = Annotated[str, Field(max_length=4000)]
_MemoryId = Annotated[str, Field(pattern="^m[0-9a-v]{25}$")]
_LATER_AGENTS = ("codex",)
_Restrictions = dict[Literal["MEMSHARE_LLM", "MEMSHARE_SYNC_CONVERSATIONS"], Literal["none", "false"]]


class Changes(TypedDict, total=False):
    text: _Text
    lines: _Text  # A text of several lines, which travels in `text` on one line. Format 1 would cut it up.
    scope: Literal["core", "user", "project"]
    project: str
    type: Literal["preference", "feedback", "decision", "fact", "lesson", "reference"]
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
    is_procedure: bool  # Format 1 lacks that type, so it travels as a fact.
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

    @model_validator(mode="after")
    def _restore_lines(self) -> Self:
        """Take the lines for the text, unless someone has edited the text alone."""
        if (lines := self.changes.pop("lines", None)) and _on_one_line(lines) == self.changes.get("text"):
            self.changes["text"] = lines
        return self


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


class Action(BaseModel):
    """An entry of a kind that format 1 lacks. It travels in a message with no text, which format 1 does not store."""

    id: _Name
    kind: _Name  # One that this release does not know is passed over.
    text: str
    outcome: str = ""
    signature: str = ""


class Message(BaseModel):
    record: Literal["message"] = "message"
    agent: Literal["claude-code", "openclaw"]
    host: str = ""  # The agent, if format 1 does not know it. It then travels with the default one in `agent`.
    session: _Name
    project: Annotated[str, Field(min_length=1)]
    started_in: str = ""  # The project in which its session started, if that is another.
    id: _Name
    kind: Literal["user", "assistant", "plan", "edit"]
    text: str
    time: _Time
    branch: str = ""
    via: str = ""
    action: Action | None = None
    read_by: Literal[0, 1, 2] = 0  # As in distill.queue.
    variables: _Restrictions = Field(default_factory=dict)  # In an export: what its session's variables forbid.

    @model_validator(mode="before")
    @classmethod
    def _move_later_agent(cls, fields: Any) -> Any:
        is_later = isinstance(fields, dict) and fields.get("agent") in _LATER_AGENTS
        return {**fields, "agent": "claude-code", "host": fields["agent"]} if is_later else fields

    @property
    def true_agent(self) -> str:
        """The agent that it was said to. One that this release does not know counts as the one in `agent`."""
        return self.host if self.host in _LATER_AGENTS else self.agent


class Alias(BaseModel):
    record: Literal["alias"] = "alias"
    project: str
    alias: Annotated[str, Field(min_length=1)]
    until: _Time | None = None


class Forgotten(BaseModel):
    record: Literal["forgotten"] = "forgotten"
    hash: _Name
    time: _Time
    is_local: bool = False
    format: Literal[1, 2] = 1
    since: _Time = 0
    part: Part | None = None
    wording: Wording | None = None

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


Synced = Event | Summary | Match | Message | Alias | Forgotten
Record = Synced | Pause | Disabled  # The last two are about one machine's transcripts.
_ANY: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="record")])
_KEYS = {
    Event: "event {id}",
    Summary: "summary {session} {time} {origin}",
    Match: "match {memory} {time} {relevance}",
    Message: "message {id}",
    Alias: "alias {project} {alias} {until}",
    Forgotten: "forgotten {hash} {time}",
}


def key_of(record: Synced) -> str:
    """Return the key that identifies the record in the hub."""
    return _KEYS[type(record)].format_map(vars(record))


def fields_of(record: Record) -> dict[str, Any]:
    return {name: value for name, value in record if name != "record"}


def _with_current_ids(record: Record) -> Record:
    """Replace the parts and joint ids that release 0.2.0 wrote."""
    if isinstance(record, Summary | Message):
        record.session, record.project, start = current_ids(record.session, record.project)
        if isinstance(record, Message) and start != record.project:
            record.started_in = start
    elif isinstance(record, Alias):
        record.alias = current_ids("", record.alias)[1]
    elif isinstance(record, Event):
        if "project" in record.changes:
            record.changes["project"] = current_ids("", record.changes["project"])[1]
        if record.source:
            record.source.session = current_ids(record.source.session, "")[0]
    return record


def parse(line: str | bytes) -> Record:
    try:
        return _with_current_ids(_ANY.validate_json(line))
    except ValidationError as error:
        [first, *_] = error.errors(include_input=False)
        place = ".".join(map(str, first["loc"][1:]))
        raise MemshareError(f"{place}: {first['msg']}" if place else first["msg"][:200]) from None


def encode(record: Record) -> str:
    """Return the record as JSON, without the keys of later formats that are not set."""
    optional = "is_said_again variables since part wording via action host goal pull_request is_aside".split()
    optional.append("started_in")
    if isinstance(record, Event) and "\n" in (text := record.changes.get("text", "")):
        record = record.model_copy(update={"changes": {**record.changes, "text": _on_one_line(text), "lines": text}})
    return record.model_dump_json(exclude={name for name in optional if not getattr(record, name, None)})


def _on_one_line(text: str) -> str:
    return " ".join(mark_line_ends(text).split())[:_LONGEST]


def rename_projects(record: Record, rename: Callable[[str], str]) -> None:
    if isinstance(record, Event) and "project" in record.changes:
        record.changes["project"] = rename(record.changes["project"])
    if isinstance(record, Summary | Message | Alias):
        record.project = rename(record.project)
    if isinstance(record, Message):
        record.started_in = rename(record.started_in)
    if isinstance(record, Alias):
        record.alias = rename(record.alias)
