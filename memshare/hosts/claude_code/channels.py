"""Read the prompts that a channel plugin relays from a chat app, and tell the owner's from other senders'."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import orjson

from memshare import files
from memshare.capture.entry import Entry
from memshare.home import Home
from memshare.hook import layout
from memshare.settings import Settings

# Some releases put a line before the tag, and a warning after it.
_OPENING = re.compile(r"\s*(?:[^\n<`]{1,200}\n+)?(?=<channel [^>]*source=\")")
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

    senders: Sequence[str]
    groups: Sequence[str]


def parse(prompt: str) -> Relayed | None:
    if not (opening := _OPENING.match(prompt)):
        return None
    body = prompt[opening.end() :]
    body = body.rpartition("</channel>")[0] or body
    # The client's own attributes come first, and a plugin may repeat one.
    tags = [dict(reversed(_ATTRIBUTE.findall(tag[1]))) for tag in _TAG.finditer(body) if tag[1]] or [{}]
    return Relayed(_TAG.sub("", body).strip(), tuple(map(_sender, tags)), tags[0].get("chat_id", ""))


def credit_owner(entry: Entry, config_folder: Path, settings: Settings) -> Entry:
    """Mark a relayed prompt as typed if the owner sent it. Any other stays a program's, which sets no rule."""
    if not entry.senders:
        return entry
    channel = _channel(entry.senders[0])
    owners = _owners(channel, _access(config_folder, channel, {}), settings)
    return replace(entry, via="") if owners.issuperset(entry.senders) else entry


def is_private(message: Relayed, config_folder: Path, variables: Mapping[str, str], settings: Settings) -> bool:
    """Tell whether the owner provably sent the message, in a chat that nobody else can read."""
    channel, chat = _channel(message.senders[0]), message.chat
    owners = _owners(channel, access := _access(config_folder, channel, variables), settings)
    if not owners.issuperset(message.senders) or (access and chat in access.groups):
        return False
    if channel == "discord" and access and all(map(str.isdecimal, [chat, *access.groups])):
        # The plugin also lets in the threads of its groups. Ids rise with time, so a thread's is above its group's.
        return all(int(chat) < int(group) for group in access.groups) or f"{channel}:{chat}" in owners
    is_marked_direct = (channel == "slack" and chat.startswith("D")) or (channel == "imessage" and ";-;" in chat)
    return is_marked_direct or f"{channel}:{chat}".lower() in owners  # On Telegram, it has its sender's id.


def note_speaker(home: Home, names: Sequence[str], turn: str, is_owner: bool) -> None:
    """Record under each name whether an outsider has spoken in this turn. Later hooks and tools are not told."""
    for path in _markers(home, names):
        if not is_owner:
            files.replace(path, f"turn {turn}".encode())
            continue
        with suppress(FileNotFoundError):
            if path.read_text() != f"turn {turn}" or not turn:
                path.unlink()


def has_outsider(home: Home, names: Sequence[str]) -> bool:
    return any(path.exists() for path in _markers(home, names))


def _markers(home: Home, names: Sequence[str]) -> list[Path]:
    return [home.root / "outsiders" / layout.file_name(name) for name in names if name]


def _owners(channel: str, access: _Access | None, settings: Settings) -> set[str]:
    named = {owner.lower() for owner in settings.channel_owners if _channel(owner) == channel}
    listed = access.senders if access and channel in _LISTING_THE_OWNER else ()
    return named or ({f"{channel}:{listed[0]}"} if len(listed) == 1 else set())


def _sender(tag: dict[str, str]) -> str:
    channel = tag.get("source", "").rpartition(":")[2]
    # On Telegram anyone can choose a name, and a direct chat has its sender's id.
    id = tag.get("user_id") or tag.get("chat_id" if channel == "telegram" else "user", "")
    return f"{channel}:{id}".lower()


def _channel(sender: str) -> str:
    return sender.partition(":")[0].lower()


def _access(config_folder: Path, channel: str, variables: Mapping[str, str]) -> _Access | None:
    """Read a plugin's lists. `variables` has names in lower case. A file that is missing or invalid proves nothing."""
    folder = Path(variables.get(f"{channel}_state_dir") or config_folder / "channels" / channel)
    with suppress(OSError, ValueError, AttributeError):
        content = orjson.loads((folder / "access.json").read_text("utf-8-sig"))
        senders, groups = content.get("allowFrom", []), content.get("groups", {})
        if re.fullmatch(r"[\w-]+", channel) and isinstance(senders, list) and isinstance(groups, dict):
            return _Access(list(map(str, senders)), list(groups))
    return None
