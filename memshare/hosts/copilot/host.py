import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from memshare.home import Home
from memshare.hook import hook_client
from memshare.hook.transport import Request
from memshare.hosts import lines, prompts
from memshare.hosts.base import Event, Host, PolicyMaker, Reader, text_field
from memshare.hosts.copilot import hook, wording
from memshare.hosts.lines import Json
from memshare.lenient_json import dig
from memshare.storage import Storage

if TYPE_CHECKING:
    from memshare.hosts.installer.setup import Setup

_FORKED = re.compile(r"Forked from .*\(([\w-]+)\) as .*\(([\w-]+)\)\.", re.DOTALL)


class Copilot(Host):
    name, title, mcp_client = "copilot", "Copilot", "copilot-cli"
    resumes = "copilot --resume"
    most_bytes = 10_000  # The text that follows a tool's result is cut at 10,240 characters.
    keeps_start_text = False

    def parse(self, request: Request, home: Home) -> Event:
        fields = json.loads(request.payload.decode(errors="replace"))
        text = partial(text_field, fields)
        session, transcript = request.session, Path(request.fields.get("transcript", ""))
        prompt, ended = wording.typed(text("prompt")), None
        source, parent = "startup" if text("source") == "new" else text("source"), ""
        if is_compaction := request.fields.get("hook") == "compact":  # No start follows one, so the next prompt briefs.
            hook_client.owe_briefing(str(home.root), session, source := "compact")
        elif source == "resume" and (parent := _parent(transcript, session)):
            source = "fork"
        if request.name == "failure" and text("toolName") in ("bash", "read_bash"):
            ended = wording.exit_in(text_field(fields["toolResult"], "textResultForLlm"))
        return Event(
            request.name,
            session,
            folder=_first_folder(transcript) or text("cwd"),
            current_folder=text("cwd"),
            transcript=request.fields.get("transcript", ""),
            text=ended.output if ended else prompt,
            command=text_field(fields["toolArgs"], "command") or _started(transcript, ended.shell) if ended else "",
            subagent=text("agentId"),
            source=source,
            parent=parent,
            is_saved=bool(prompt) and not prompts.is_look_up(prompt),
            is_owner=not is_compaction,
        )

    def reply(self, event: Event, block: str, notices: Sequence[str]) -> bytes:
        return b"".join(map(hook.notice, notices)) + (orjson.dumps({"additionalContext": block}) if block else b"")

    def reader(self, storage: Storage, policy: PolicyMaker) -> Reader:
        from memshare.hosts.copilot.reader import EventReader

        return EventReader(self, storage, policy)

    def setup(self, home: Home, options: Mapping[str, Any] | None = None) -> "Setup":
        from memshare.hosts.copilot.setup import CopilotSetup

        return CopilotSetup(self, home, options)

    def owns(self, transcript: Path) -> bool:
        return transcript.name == hook.TRANSCRIPT

    def searched_text(self, prompt: str) -> str:
        return "" if prompts.our_command(prompt) else prompt


def _first_folder(transcript: Path) -> str:
    """Return the folder of the session's first prompt, if that is in the transcript yet."""
    folder = ""
    with suppress(OSError), transcript.open("rb") as file:
        for record in (record for line in lines.read(file, 0) for record in line.records or ()):
            if record.get("type") == "user.message":
                return folder
            folder = dig(record, str, "data", "context", "cwd") or dig(record, str, "data", "cwd") or folder
    return ""


def _parent(transcript: Path, session: str) -> str:
    """Return the session that this one was forked from, unless it has had a prompt since."""
    for record in _latest(transcript):
        if record.get("type") == "user.message":
            break
        if dig(record, str, "data", "infoType") == "fork":
            found = _FORKED.fullmatch(dig(record, str, "data", "message"))
            if found and found[2] == session:
                return found[1]
    return ""


def _started(transcript: Path, shell: str) -> str:
    """Return the command that was left running in a shell. The transcript has the input of every hook."""
    for record in _latest(transcript, f"shellId: {shell}"):
        event = dig(record, dict, "data", "input")
        command, result = dig(event, str, "toolArgs", "command"), dig(event, str, "toolResult", "textResultForLlm")
        if command and wording.running_shell(result) == shell:
            return command
    return ""


def _latest(transcript: Path, containing: str = "") -> Iterator[Json]:
    with suppress(OSError):
        yield from lines.before(transcript, transcript.stat().st_size, containing)


HOST = Copilot()
