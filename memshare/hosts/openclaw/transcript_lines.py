"""Read one event of an OpenClaw transcript. Both of its stores hold the same JSON objects."""

import hashlib
import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from memshare.capture.entry import Entry, Kind
from memshare.errors import MemshareError
from memshare.hosts.openclaw import gateway_text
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

    def holds(self, stored: Entry) -> bool:
        """Tell whether a stored message of the same time came from this one, however it was masked and trimmed."""
        return stored.id == self.entry.id or all(word in self.raw for word in stored.text.replace(MASK, " ").split())


class Reset(NamedTuple):
    """A point at which everything said before left the agent's context."""

    time: float


class Damaged:
    """A line that cannot be read. It may have been a message."""


Event = Message | Reset | Damaged


def read_events(line: bytes) -> Sequence[Event]:
    """Parse a line into its messages or its reset. Other kinds of line give nothing."""
    try:
        record = json.loads(line.decode("utf-8-sig", errors="replace"))
        if record["type"] == "session" and record.get("version", 0) > _NEWEST_VERSION:
            raise MemshareError(f"has format {record['version']}, and memshare knows up to {_NEWEST_VERSION}")
        if record["type"] in ("reset", "compaction"):
            return [Reset(_time(record["timestamp"]))]
        return _read_messages(record) if record["type"] == "message" else []
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return [] if line.isspace() else [Damaged()]


def _read_messages(record: dict[str, Any]) -> list[Message]:
    message = record["message"]
    role = message["role"]
    if role not in ("user", "assistant"):
        return []
    content = message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    raw = "\n\n".join(block["text"] for block in blocks if block["type"] == "text").encode(errors="replace").decode()
    moment = _time(message.get("timestamp") or record["timestamp"])

    def entry(kind: Kind, text: str) -> Entry:
        # Not the event's id: a rewrite gives the same message a new one, and a queued message is written twice.
        id = hashlib.sha256(f"{kind}\0{moment}\0{redact(text)}".encode()).hexdigest()[:32]
        return Entry(id, kind, text, moment)

    skip = Message(entry("skip", ""), raw)
    if role == "assistant":
        if any(map(_calls_our_tool, blocks)):
            return [skip]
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


def _calls_our_tool(block: dict[str, Any]) -> bool:
    """Return whether the block calls a tool of ours. Newer releases put the name among `tool_call`'s arguments."""
    return block["type"] == "toolCall" and "memshare__" in f"{block.get('name')} {block.get('arguments')}"


def _time(value: str | float) -> float:
    moment = datetime.fromisoformat(value) if isinstance(value, str) else datetime.fromtimestamp(value / 1000)
    return round(moment.timestamp(), 3)
