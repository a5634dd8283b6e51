"""Who is on the other end of an OpenClaw conversation. Whoever is not known to be the owner is an outsider."""

import re
from collections.abc import Iterator
from typing import Any

from memshare.hosts.openclaw.config import Config
from memshare.hosts.openclaw.transcript_lines import Message
from memshare.lenient_json import dig

# The gateway's own clients, which need its token. Its apps and dashboard name no sender.
_LOCAL_CHANNELS = ("", "webchat", "cli", "tui")
_LOCAL_SENDERS = re.compile(r"|cli|gateway-client|webchat(?:-ui)?|openclaw-[a-z-]+")
_OPERATORS_SESSION = re.compile(r"(?:dashboard:|explicit:)?[^:]+")
_INTERNAL_SESSION = re.compile(r"incognito-|dreaming-|model-run-|^(?:global|unknown|boot|heartbeat)$")
_DIRECT_SESSION = re.compile(r"(?:(?P<channel>[^:]+):(?:[^:]+:)?)?(?:direct|dm):(?P<peer>.+)")
_GROUP_SESSION = re.compile(r":(?:group|channel|room):")
_NOT_CHANNELS = ("defaults", "modelByChannel")


class Audience:
    def __init__(self, config: Config) -> None:
        self._config = config
        channels = {name: entry for name, entry in config.get(dict, "channels").items() if name not in _NOT_CHANNELS}
        self._channels = {name: channels[name] for name in channels if not config.is_off("channels", name, "enabled")}
        self._owners = set(self._find_owners())
        self._main = config.get(str, "session", "mainKey").lower() or "main"
        routes = [config.content, *config.get(list, "bindings")]
        self._has_groups_in_main = any(dig(route, str, "session", "groupScope") == "main" for route in routes)
        # Changes when other messages may be the owner's.
        self.fingerprint = f"{sorted(self._owners)} {self._main} {self._has_groups_in_main}"

    def is_private(self, key: str) -> bool:
        """Return whether a session is the owner's alone, by its key. Its `chat_type` can say `direct` of a group."""
        name = _name(key)
        if name == self._main:
            return not self._has_groups_in_main
        if _GROUP_SESSION.search(f":{key.lower()}") or _INTERNAL_SESSION.search(name):
            return False
        if direct := _DIRECT_SESSION.fullmatch(name):
            return self._is_owner(direct["channel"] or "", direct["peer"])
        return bool(_OPERATORS_SESSION.fullmatch(name))

    def outsiders(self, message: Message) -> list[str]:
        """Return those of its senders who are not the owner. By default, all direct messages share the main session."""
        if message.is_owner:
            return []
        is_unmarked = message.is_owner is None
        others = [sender for sender in message.senders if not self._is_owner("", sender)]
        return [sender for sender in others if not (is_unmarked and _LOCAL_SENDERS.fullmatch(sender))]

    def is_shared(self, key: str) -> bool:
        """Return whether someone other than the owner can write in a session."""
        name = _name(key)
        is_a_chat = _GROUP_SESSION.search(f":{key.lower()}") or _DIRECT_SESSION.fullmatch(name)
        return bool(is_a_chat or name in (self._main, "global")) and not self.is_private(key)

    def is_for_people(self, key: str) -> bool:
        """Return False for the session of a cron job, a subagent or the like."""
        return self.is_private(key) or self.is_shared(key)

    def is_owners_turn(self, context: dict[str, Any]) -> bool:
        """Return whether the owner began this turn. `context`, which OpenClaw gives a plugin's hook, does not say."""
        channel = (dig(context, str, "channel") or dig(context, str, "messageProvider")).lower()
        sender = str(context.get("senderId") or "")
        is_local = channel in _LOCAL_CHANNELS and bool(_LOCAL_SENDERS.fullmatch(sender))
        return (
            context.get("trigger") == "user"
            and dig(context, str, "inputProvenance", "kind") in ("", "external_user")
            and self.is_private(dig(context, str, "sessionKey"))
            and (is_local or self._is_owner(channel, sender))
        )

    def exposure(self) -> str | None:
        """Return how someone other than the owner might get the agent to use a tool, or None if nobody can."""
        if self._config.get(bool, "hooks", "enabled"):
            return "webhooks are on"
        for name, channel in self._channels.items():
            accounts = [channel | dig(each, dict) for each in dig(channel, dict, "accounts").values()]
            for account in accounts or [channel]:
                if dig(account, str, "groupPolicy") != "disabled":
                    return f"{name} allows groups"
                policy = dig(account, str, "dmPolicy") or dig(account, str, "dm", "policy")
                is_closed = policy == "allowlist" and all(self._is_owner(name, each) for each in _allowed(account))
                if policy != "disabled" and not is_closed:
                    return f"others can write to it on {name}"
        return None

    def warnings(self) -> Iterator[str]:
        if self._has_groups_in_main or self._config.get(str, "session", "scope") == "global":
            yield "OpenClaw routes groups into its main session, so memshare neither reads it nor recalls in it."
        for name in self._channels:
            if not any(channel in ("", name) for channel, _ in self._owners):
                yield (
                    f"OpenClaw's config names no owner on {name}, so everyone there counts as an outsider. "
                    f'Add "{name}:YOUR_ID" to commands.ownerAllowFrom.'
                )

    def _is_owner(self, channel: str, sender: str) -> bool:
        """Return whether the sender is an owner on the channel, or on any channel if it is empty."""
        name = _bare(sender, channel)
        return any(name == owner and (not channel or place in ("", channel)) for place, owner in self._owners)

    def _find_owners(self) -> Iterator[tuple[str, str]]:
        """Yield each owner's channel and id. The channel is empty if the entry names none."""
        named = {_split(str(entry)) for entry in self._config.get(list, "commands", "ownerAllowFrom") if entry != "*"}
        for name, channel in self._channels.items() if not named else ():
            allowed = {_bare(each, name) for each in _allowed(channel)}
            if len(allowed) == 1 and allowed != {"*"}:
                named.add((name, allowed.pop()))
        yield from named
        # With identity links, a session's key has this name in place of the id.
        for alias, ids in self._config.get(dict, "session", "identityLinks").items():
            if named & {_split(str(id)) for id in dig(ids, list)}:
                yield "", alias.lower()


def peer_of(key: str) -> str:
    """Return the other side of a direct session, as commands.ownerAllowFrom would name it. Other sessions have none."""
    direct = None if _GROUP_SESSION.search(f":{key.lower()}") else _DIRECT_SESSION.fullmatch(_name(key))
    return ":".join(filter(None, direct.group("channel", "peer"))) if direct else ""


def _name(key: str) -> str:
    return re.sub(r"^agent:[^:]+:|:(?:thread|topic):.*", "", key.lower())


def _allowed(channel: object) -> list[str]:
    return [str(each) for each in dig(channel, list, "allowFrom") or dig(channel, list, "dm", "allowFrom")]


def _split(entry: str) -> tuple[str, str]:
    prefix = re.match(r"(?!user:)([a-z][\w-]*):", entry.strip().lower())
    channel = prefix[1] if prefix else ""
    return channel, _bare(entry, channel)


def _bare(sender: str, channel: str) -> str:
    return sender.strip().lower().removeprefix(f"{channel}:").removeprefix("user:").removeprefix("+")
