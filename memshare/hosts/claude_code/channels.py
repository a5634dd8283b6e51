"""Read the prompts that a channel plugin relays from a chat app, and tell the owner's from other senders'."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import orjson

from memshare.capture.entry import Entry
from memshare.privacy import accounts
from memshare.settings import Settings

# Some releases put a line before the tag, and a warning after it.
_OPENING = re.compile(r"\s*(?:A message arrived from [^\n]*\n+)?(?=<channel [^>]*source=\")")
_TAG = re.compile(r'<channel((?:\s+[\w-]+="[^"]*")+)\s*>|</channel>')
_ATTRIBUTE = re.compile(r'([\w-]+)="([^"]*)"')
# These plugins let in only the senders that they list. iMessage's list is of those besides the owner.
_LISTING_THE_OWNER = ("telegram", "discord")


class Relayed(NamedTuple):
    text: str
    senders: tuple[str, ...]  # Such as "telegram:42", one for each tag. A sender can type a tag, so none stands alone.
    chat: str


class _Access(NamedTuple):
    """What a plugin's access.json lets in."""

    senders: Sequence[str] = ()
    groups: Sequence[str] = ()


def parse(prompt: str) -> Relayed | None:
    if not (opening := _OPENING.match(prompt)):
        return None
    body = prompt[opening.end() :]
    body = body.rpartition("</channel>")[0] or body
    # The client's own attributes come first, and a plugin may repeat one.
    tags = [dict(reversed(_ATTRIBUTE.findall(tag[1]))) for tag in _TAG.finditer(body) if tag[1]] or [{}]
    return Relayed(_TAG.sub("", body).strip(), tuple(map(_sender, tags)), tags[0].get("chat_id", ""))


def credit_owner(entry: Entry, transcript: Path, settings: Settings) -> Entry:
    """Mark a relayed prompt as typed if the owner sent it. Any other stays a program's, which sets no rule."""
    is_owners = entry.senders and _are_owners(entry.senders, transcript.parent.parent.parent, settings)
    return replace(entry, via="") if is_owners else entry


def is_private(message: Relayed, transcript: str, config_folder: str, settings: Settings) -> bool:
    """Return False if the sender may well be someone else, or if others can read the answer."""
    folder = Path(transcript).parent.parent.parent if transcript else accounts.path_of(config_folder)
    channel = _channel(message.senders[0])
    access = _access(folder, channel)
    if message.chat in access.groups or (channel == "telegram" and message.chat.startswith("-")):
        return False
    can_tell = access.senders or any(_channel(owner) == channel for owner in settings.channel_owners)
    return _are_owners(message.senders, folder, settings) if can_tell else len(set(message.senders)) == 1


def _are_owners(senders: Sequence[str], folder: Path, settings: Settings) -> bool:
    channel = _channel(senders[0])
    owners = [owner.lower() for owner in settings.channel_owners if _channel(owner) == channel]
    if not owners and channel in _LISTING_THE_OWNER and len(allowed := _access(folder, channel).senders) == 1:
        owners = [f"{channel}:{allowed[0]}"]
    return all(sender in owners for sender in senders)


def _sender(tag: dict[str, str]) -> str:
    channel = tag.get("source", "").rpartition(":")[2]
    # On Telegram anyone can choose a name, and a direct chat has its sender's id.
    id = tag.get("user_id") or tag.get("chat_id" if channel == "telegram" else "user", "")
    return f"{channel}:{id}".lower()


def _channel(sender: str) -> str:
    return sender.partition(":")[0].lower()


def _access(folder: Path, channel: str) -> _Access:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        if re.fullmatch(r"[\w-]+", channel):
            content = orjson.loads((folder / "channels" / channel / "access.json").read_text("utf-8-sig"))
            return _Access([str(id) for id in content.get("allowFrom", [])], list(content.get("groups", {})))
    return _Access()
