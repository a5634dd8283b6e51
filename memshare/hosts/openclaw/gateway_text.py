"""Separate what a sender typed from what OpenClaw's gateway writes into the same user turn.

Older releases mark their own text with no flag, so it is known by its wording and its place. A person can type the same
opening, so each pattern takes enough of the gateway's words to tell the two apart.
"""

import re
from typing import NamedTuple

from memshare.privacy.clean import strip_hidden

_COMMANDS = """acp activation agents agentstatus allowlist approve bash btw card codex commands compact config context
    dashboard debug diagnostics dreaming elev elevated exec export export-session export-trajectory fast forget goal
    help id learn login loop mcp model models name new openclaw pair plugin plugins prose queue reason reasoning recall
    remember reset restart send session side skill status steer stop subagents t talkvoice tasks tell think thinking
    tools trace trajectory tts update usage v verbose voice whoami""".split()
# Any other word after a slash is a path, unless it stands alone or is addressed to a bot.
_COMMAND = re.compile(rf"/(?:(?:{'|'.join(_COMMANDS)})(?:[\s:]|\Z)|[a-z][\w:-]*(?:@\w+(?:\s|\Z)|\Z))")
_AUTOMATED = re.compile(
    r"\[(?:cron:[^\]\n]*|OpenClaw (?:heartbeat poll|cron wake|exec completion|interruption|(?:room|runtime) event"
    r"|session [a-z]+)|Subagent (?:Context|Task)|Inter-session message|System(?: Message)?"
    r"|Internal task completion event|Queued announce messages[^\]\n]*|Post-compaction context refresh)\](?![(\[])"
    r"|\[OpenClaw [^\]\n]*\]\Z"
    r"|Read HEARTBEAT\.md(?: if (?:it )?exists|\.?\Z|.*HEARTBEAT_OK)|Follow the heartbeat (?:monitor|.*_(?:OK|REPLY))"
    r"|A new session was started via /|Pre-compaction memory flush[.:]|You are running a boot check"
    r"|An async command (?:you ran earlier|completion event|the user already approved|did not run)"
    r"|A scheduled (?:(?:reminder|cron event|task) (?:has been|was) triggered|task needs attention\.)"
    r"|A scheduled automation attempted to deliver"
    r"|A (?:background|subagent) task \"[^\n]*\" just (?:completed|failed|timed out|finished)"
)

_QUOTED = re.compile(
    r"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)"
    r"|^\[Untrusted daily memory: [^\n]*\nBEGIN_QUOTED_NOTES$.*?(?:^END_QUOTED_NOTES$|\Z)"
    r"|^(?:BOOTSTRAP\.md contents for this [^\n]*\n)?\[BEGIN (?P<file>\w+\.md)\]$.*?(?:^\[END (?P=file)\]$|\Z)",
    re.DOTALL | re.MULTILINE,
)
# A header's body is a JSON fence, or else the lines up to the next empty one.
_HEADER = re.compile(
    r"^[^\n]{1,80}(?:\((?:untrusted|metadata, do not)[^)\n]{0,60}\):|⟦openclaw:ctx⟧)[ \t]*\n"
    r"(?:```json\n(?:(?!```)[^\n]*\n)*(?:```)?|(?:[^\n]+\n?)*)",
    re.MULTILINE,
)
_MARKER_LINE = re.compile(
    r"^(?:Delivery: .*`message` tool.*|\[message_id: .*\]|\[media attached.*|To send an image back, .*"
    r"|\[Queued (?:user )?message[^\]\n]*\]|\[User sent media without caption\]|\[Retry after the previous [^\]\n]*\]"
    r"|\[System(?: note)?: (?:.*|[^\]]{0,2000})\]|Context:(?=\n*\Z))$",
    re.MULTILINE,
)
# Each of these is a paragraph, before or after the sender's words.
_NOTICE = re.compile(
    r"^(?:\[(?:Bootstrap (?:pending|truncation warning)|Startup context loaded by runtime"
    r"|Thread (?:history|starter) - for context)\]$|\[Queue overflow\] Dropped "
    r"|Note: The previous agent run was aborted|Follow the BOOTSTRAP\.md instructions above"
    r"|Please read them now using the Read tool).*(?:\n.+)*",
    re.MULTILINE,
)
_EVENT = re.compile(r"^System(?: \(untrusted\))?: \[\d{4}-.*(?:\n(?:[ \t]|- |System\b[ (a-z)]*:).*)*", re.MULTILINE)
_ENVELOPE = r"\[(?!\d)[^\]\n]{0,120}\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,30}\](?!\() *"
_LEADING_ENVELOPE = re.compile(rf"\A{_ENVELOPE}")
_MESSAGE_START = re.compile(rf"^(?:Conversation info|Sender)(?: \(untrusted|: ⟦)|(?<=\n\n){_ENVELOPE}", re.MULTILINE)

_QUEUE_TITLE = re.compile(r"^(?:\[[^\]\n]{0,60}\] )?\[Queued messages while agent was busy\]$", re.MULTILINE)
_QUEUE_ITEM = re.compile(r"^---\nQueued #\d+(?: \(from (.*)\))?$", re.MULTILINE)
_SENDER = re.compile(r'"sender_id": ?"([^"\n]+)"|^Sender\b[^{]{0,60}\{[^}]{0,400}?"id": ?"([^"\n]+)"', re.MULTILINE)
_GROUP = re.compile(r'"is_group_chat": ?true|"group_(?:subject|channel)":|"chat_type": ?"(?:group|channel)"')


class Typed(NamedTuple):
    text: str  # Empty for a command or an automated turn.
    sender: str  # Empty if no header names one.
    is_in_group: bool


def split(prompt: str) -> list[Typed]:
    """Return the messages in a user turn. There are several if they were queued while the agent was busy."""
    text = strip_hidden(_QUOTED.sub("", prompt.replace("\r\n", "\n")))
    opening, *rest = _QUEUE_ITEM.split(text)
    title = _QUEUE_TITLE.search(opening)
    if not rest or not title or _typed(opening[: title.start()])[:2] != ("", ""):
        return [_typed(text)]
    names, items = rest[::2], map(_typed, rest[1::2])
    if len(set(names)) == 1:
        return list(items)
    return [item._replace(sender=item.sender or name or "") for name, item in zip(names, items, strict=True)]


def own_text(prompt: str) -> str:
    """Return what was typed, without what OpenClaw adds. It is empty for a command or an automated turn."""
    return "\n\n".join(message.text for message in split(prompt) if message.text)


def _typed(text: str) -> Typed:
    headers = "\n".join(_HEADER.findall(text)[:2])
    text = _without_events(_trimmed(_NOTICE.sub("", text)))
    text = _without_events(_trimmed(_MARKER_LINE.sub("", _HEADER.sub("", text))))
    text = _trimmed(text.rpartition("[Current message - respond to this]")[2])
    sender = _SENDER.search(headers)
    is_made = _COMMAND.match(text) or _AUTOMATED.match(text)
    return Typed("" if is_made else text, sender[1] or sender[2] if sender else "", bool(_GROUP.search(headers)))


def _without_events(text: str) -> str:
    """Remove the system events that open a turn. One can run over several paragraphs."""
    if not _EVENT.match(text):
        return text
    if start := _MESSAGE_START.search(text):
        return text[start.start() :]
    *_, last = _EVENT.finditer(text)
    rest_of_paragraph, is_followed, after = text[last.end() :].partition("\n\n")
    return after if is_followed else rest_of_paragraph


def _trimmed(text: str) -> str:
    return _LEADING_ENVELOPE.sub("", text.strip())
