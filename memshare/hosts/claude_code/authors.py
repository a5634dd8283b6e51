"""Tell who wrote a line that Claude Code files under the role "user".

The line's own fields decide. Old releases wrote none, and only for their lines does a list of the client's wordings.
"""

import re

from memshare.capture.entry import AGENT, PROGRAM
from memshare.hosts.lines import Json
from memshare.lenient_json import dig, object_in

PERSON = ""
CLIENT = "client"  # Claude Code itself. Its notices are not stored.

_BY_ORIGIN = {"human": PERSON, "channel": PROGRAM, "peer": AGENT, "coordinator": AGENT, "teammate": AGENT}
_TYPED = ("typed", "queued", "suggestion_accepted")  # Values of `promptSource`.
# The entry points at which a person types. Anything may be behind the others, such as `claude -p` and the SDKs.
_FOR_PEOPLE = re.compile(r"|cli|claude-(?:vscode|desktop.*)|local-agent|remote(?:_desktop|_mobile)?")
_CLIENT_WORDINGS = (
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<local-command-",
    "<task-notification>",
    "<user-prompt-submit-hook>",
    "[Request interrupted",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    "Tool loaded.",
)
_UNATTENDED = re.compile(r"\s*<(?:scheduled|cron|automated|automation)[\w-]*[ >]", re.IGNORECASE)
_AGENT_TAG = "teammate-message|cross-session-message|agent-message"
_FROM_AGENT = re.compile(rf"\s*(?:Another Claude session sent a message[^\n]*\n+)?<(?:{_AGENT_TAG})[ >]")
_AGENT_MESSAGE = re.compile(rf"<({_AGENT_TAG})(?: [^\n]*?)?>\n?(.*?)</\1>", re.DOTALL)


def has_fields(line: Json) -> bool:
    return "origin" in line or "promptSource" in line


def of_prompt(line: Json, text: str, should_have_fields: bool) -> str:
    """Return who wrote a prompt. `should_have_fields` says that its release marks what a person types."""
    origin, source = dig(line, str, "origin", "kind"), line.get("promptSource")
    if line.get("scheduledTaskId") or line.get("turnOrigin") == "scheduled":
        return PROGRAM
    if source not in _TYPED and _UNATTENDED.match(text):  # An app sends these as if its user had.
        return PROGRAM
    if origin != "human" and source not in _TYPED and _FROM_AGENT.match(text):
        return AGENT
    if origin:
        author = _BY_ORIGIN.get(origin, CLIENT)
        return CLIENT if author == PERSON and line.get("isMeta") else author
    if line.get("isMeta") or source == "system" or line.get("rowSource") == "harness":
        return CLIENT
    if source in _TYPED:
        return PERSON
    if is_clients_wording(text):
        return CLIENT
    if source:
        return at_entry_point(line) if source == "sdk" and line.get("entrypoint") not in (None, "cli") else PROGRAM
    return PROGRAM if should_have_fields else at_entry_point(line)


def at_entry_point(line: Json) -> str:
    """Return who answers the agent in the line's session."""
    return PERSON if _FOR_PEOPLE.fullmatch(line.get("entrypoint") or "") else PROGRAM


def is_clients_wording(text: str) -> bool:
    return text.lstrip().startswith(_CLIENT_WORDINGS) or bool(_FROM_AGENT.match(text))


def agents_words(line: Json, text: str) -> str:
    """Return what another agent wrote, without the client's wrapping and its notices about the team, which are JSON."""
    bodies = [body for _, body in _AGENT_MESSAGE.findall(text)] or [dig(line, str, "origin", "body") or text]
    return "\n\n".join(body.strip() for body in bodies if "type" not in object_in(body))
