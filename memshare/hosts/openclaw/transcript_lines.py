"""Read one event of an OpenClaw transcript. Both of its stores hold the same JSON objects."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from memshare.capture.entry import Entry, Kind
from memshare.errors import MemshareError
from memshare.hosts import tool_use
from memshare.hosts.lines import Json
from memshare.hosts.openclaw import gateway_text
from memshare.hosts.transcripts import WRONG_SHAPE
from memshare.lenient_json import dig
from memshare.privacy.redact import MASK, redact

AGENT = "openclaw"
_NEWEST_VERSION = 4

_QUIET_REPLY = re.compile(r"^\W*(?:NO_REPLY|HEARTBEAT_OK)\W*$|\[\[ ?(?:reply_to|audio_as_voice)[^\]\n]{0,80}\]\]", re.M)
_THINKING = re.compile(r"\A\s*<think>.*?</think>|</?final>", re.DOTALL)


class Message(NamedTuple):
    entry: Entry
    raw: str = ""  # The event's whole text.
    is_owner: bool | None = None  # None if OpenClaw does not say.
    # Its own and those of the messages queued before it, any of whom could have typed its header.
    senders: tuple[str, ...] = ("",)
    is_in_group: bool = False
    is_signed: bool = False  # A header names its sender, and would have named a group.
    is_call: bool = False  # Of a tool of ours.

    def holds(self, stored: Entry) -> bool:
        """Tell whether a stored message of the same time came from this one, however it was masked and trimmed."""
        return stored.id == self.entry.id or all(word in self.raw for word in stored.text.replace(MASK, " ").split())


class Reset(NamedTuple):
    """A point at which everything said before left the agent's context."""

    time: float


Event = Message | Reset


def read_events(record: Json) -> Sequence[Event]:
    """Return a record's messages or its reset. Other records give nothing."""
    with suppress(*WRONG_SHAPE, OverflowError):
        if record["type"] == "session" and record.get("version", 0) > _NEWEST_VERSION:
            raise MemshareError(f"has format {record['version']}, and memshare knows up to {_NEWEST_VERSION}")
        if record["type"] in ("reset", "compaction"):
            return [Reset(_time(record["timestamp"]))]
        if record["type"] == "message":
            return _read_messages(record)
    return []


def _read_messages(record: Json) -> list[Message]:
    message = record["message"]
    role = message["role"]
    if role not in ("user", "assistant"):
        return []
    content = message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    raw = "\n\n".join(block["text"] for block in blocks if block["type"] == "text")
    moment = _time(message.get("timestamp") or record["timestamp"])

    def entry(kind: Kind, text: str) -> Entry:
        # Not the event's id: a rewrite gives the same message a new one, and a queued message is written twice.
        id = hashlib.sha256(f"{kind}\0{moment}\0{redact(text)}".encode()).hexdigest()[:32]
        return Entry(id, kind, text, moment)

    skip = Message(entry("skip", ""), raw)
    if role == "assistant":
        if marks := set(filter(None, map(_mark_of_call, blocks))):
            return [Message(entry("forget" if "forget" in marks else "skip", ""), raw, is_call=True)]
        is_spoken = message.get("provider") != "openclaw" and message.get("stopReason") != "error"
        text = _QUIET_REPLY.sub("", _THINKING.sub("", raw)).strip()
        return [Message(entry("assistant", text), raw)] if is_spoken and text else []
    if (message.get("provenance") or {}).get("kind", "external_user") != "external_user":
        return [skip]
    facts, queue = message.get("__openclaw") or {}, gateway_text.split(raw)
    is_owner, messages = facts.get("senderIsOwner"), []
    senders: tuple[str, ...] = ()
    if is_mixed := len({typed.sender for typed in queue}) > 1:  # The event's own fields tell of only one of them.
        is_owner = False if is_owner is False else None
    for text, named, is_in_group in queue:
        sender = named if is_mixed or not facts else str(facts.get("senderId") or "")
        senders = tuple(dict.fromkeys([*senders, sender]))
        if text:
            messages.append(Message(entry("user", text), raw, is_owner, senders, is_in_group, bool(named)))
    return messages or [skip]


def _mark_of_call(block: Json) -> Kind | None:
    """Return the mark for a call of a tool of ours. Newer releases put the name among `tool_call`'s arguments."""
    arguments = dig(block, dict, "arguments")
    called = block["type"] == "toolCall" and re.search(r"memshare__\w+", f"{block.get('name')} {arguments}")
    return (tool_use.forgetting(called[0], arguments.get("args", arguments)) or "skip") if called else None


def _time(value: str | float) -> float:
    moment = datetime.fromisoformat(value) if isinstance(value, str) else datetime.fromtimestamp(value / 1000)
    return round(moment.timestamp(), 3)
