"""Turn the lines of a Claude Code transcript into entries."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from memshare.capture.entry import AGENT, PROGRAM, Entry, Opening
from memshare.hook import layout
from memshare.hosts import lines, prompts
from memshare.hosts.claude_code import actions, authors, channels
from memshare.hosts.claude_code.transcript_lines import Part, blocks_of, texts_of
from memshare.hosts.lines import Json
from memshare.hosts.transcripts import WRONG_SHAPE, Parser, parse_time, usable_path
from memshare.lenient_json import dig

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NOT_SPOKEN_FLAGS = ("isSidechain", "isCompactSummary", "isApiErrorMessage", "isVisibleInTranscriptOnly")
_COMMAND_TAGS = ("<command-name>", "<command-message>")
_COMMAND_NAME = re.compile(r"<command-name>/?([^<]*)</command-name>")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)
# The client writes a command that it runs by itself with the name first, and one for the model the other way round.
_CLIENTS_COMMAND = re.compile(r"\s*<command-name>[^<]*</command-name>\s*<command-message>")
_TAKE_A_REQUEST = ("plan", "goal")  # Their arguments go to the model, except one word such as "clear".
_FORGET_INSTRUCTIONS = "wants the following erased from memshare"  # From install/skills/forget/SKILL.md.


class TranscriptParser(Parser):
    """It can start at any line. What it needs from before that, it looks up in the file."""

    record_start = b'{"parentUuid":'

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0
        self._calls: dict[str, Json] = {}  # Those that have no result yet.
        self._last_id = self._goal = None
        self._marked_release: object = ...  # Of the last prompt that says who wrote it. Not looked up yet.

    def read(self, record: Json, offset: int) -> list[Entry]:
        self._offset = offset
        entries = self._entries(record)
        if record["type"] == "user" and "toolUseResult" not in record and not record.get("isSidechain"):
            with suppress(*WRONG_SHAPE):
                entries[:0] = self._rewind(record)
        self._last_id = record.get("uuid", self._last_id)
        if authors.has_fields(record):
            self._marked_release = [record.get("version")]
        for entry in entries[:1]:
            name = self._path.stem
            self.session = self.session or layout.file_name(name if _UUID.fullmatch(name) else entry.session or name)
            self.folder = self.folder or entry.folder
        return entries

    def _entries(self, record: Json) -> list[Entry]:
        """Return a line's entries. The last thing said has the line's id, and the others an id that is made from it."""
        if record["type"] == "pr-link":  # It has no id, and is written again with each turn.
            number = str(int(record["prNumber"]))
            return [_entry(record, f"{record['sessionId']}:{number}:pr", Part("pr", number))]
        if record["type"] not in ("user", "assistant", "attachment"):
            if "message" in record and ("uuid" in record or "id" in record):
                raise ValueError("a message of an unknown type")
            return []  # The client's bookkeeping, of which each release has more kinds.
        if any(map(record.get, _NOT_SPOKEN_FLAGS)):
            return []
        said, opening = self._said(record)
        parts: list[Part] = []
        with suppress(*WRONG_SHAPE):  # Tools' inputs and results vary more than messages do, and matter less.
            parts += self._done(record)
        parts += said[:-1]
        entries = [_entry(record, f"{record['uuid']}:{part.kind}{n or ''}", part) for n, part in enumerate(parts)]
        return [*entries, *(_entry(record, record["uuid"], part, opening) for part in said[-1:])]

    def _said(self, record: Json) -> tuple[list[Part], Opening]:
        """Return what is said in a line, and how the line opens a turn, if it does."""
        if record["type"] == "attachment":
            return self._of_attachment(record, record["attachment"])
        blocks = blocks_of(record["message"]["content"])
        texts = texts_of(blocks)
        if record["type"] == "assistant":
            is_spoken = texts and record["message"].get("model") != "<synthetic>"
            marks = [part for block in blocks if block["type"] == "tool_use" for part in actions.of_call(block)]
            return marks or ([Part("assistant", "\n\n".join(texts))] if is_spoken else []), None
        if results := [block for block in blocks if block["type"] == "tool_result"]:
            outcomes = [part for each in results for part in actions.of_outcome(record, each)]
            return [*outcomes, *_comment(record, texts)], None
        if plan := record.get("planContent"):
            return [Part("plan", plan)], "prompt"
        command = next((text for text in texts if text.lstrip().startswith(_COMMAND_TAGS)), None)
        if command and not record.get("isMeta"):
            return [part for part in _command(record, command) if part.text != self._goal], "command"
        if record.get("isMeta") and any(_FORGET_INSTRUCTIONS in text for text in texts):
            return [Part("forget", "")], None  # The command, under whatever name its file has been given.
        parts = self._prompt(record, texts)
        return parts, None if parts and parts[0].via == AGENT else "prompt"

    def _of_attachment(self, record: Json, attachment: Json) -> tuple[list[Part], Opening]:
        if attachment["type"] == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
            line = {"entrypoint": record.get("entrypoint"), **attachment}
            return self._prompt(line, texts_of(attachment["prompt"]), is_queued=True), None
        if attachment["type"] == "goal_status" and attachment.get("sentinel") and not attachment.get("met"):
            self._goal = attachment["condition"]  # During a turn, /goal leaves only this line.
            return [Part("user", attachment["condition"], authors.at_entry_point(record))], "prompt"
        return [], None

    def _prompt(self, line: Json, texts: list[str], is_queued: bool = False) -> list[Part]:
        text = "\n\n".join(texts)
        if dig(line, str, "origin", "kind") in ("", "channel") and (relayed := channels.parse(text)):
            # Anyone may have sent it. See `channels.credit_owner`.
            return [_typed(relayed.text, PROGRAM)._replace(senders=relayed.senders)]
        # Releases that mark prompts did not at first mark those that are typed during a turn.
        should_have_fields = not (is_queued or authors.has_fields(line)) and self._marks_prompts(line)
        author = authors.of_prompt(line, text, should_have_fields)
        if author == AGENT:
            return [Part("assistant", authors.agents_words(line, text), AGENT)]
        if not authors.has_fields(line):  # An old release may put an echo of its own in one message with the prompt.
            rest = [each for each in texts if not authors.is_clients_wording(each)]
            if rest and rest != texts:
                return self._prompt(line, rest, is_queued)
        return [] if author == authors.CLIENT else [_typed(text, author)]

    def _done(self, record: Json) -> Iterator[Part]:
        if record["type"] == "attachment":
            yield from actions.reports(texts_of(record["attachment"].get("prompt", "")))
            return
        blocks = blocks_of(record["message"]["content"])
        self._calls |= _calls_in(record)
        if record["type"] == "user" and dig(record, str, "origin", "kind") != "human":
            yield from actions.reports(texts_of(blocks))
        for result in (block for block in blocks if block["type"] == "tool_result"):
            if call := self._calls.pop(result["tool_use_id"], None) or self._earlier_call(result["tool_use_id"]):
                yield from actions.of_result(record, call, result)
            for waiting in self._calls.values():  # The calls of one message run in turn, in one shell.
                waiting["cwd"] = record.get("cwd")

    def _earlier_call(self, id: str) -> Json | None:
        for record in lines.before(self._path, self._offset, id):
            if record.get("type") == "assistant":
                return _calls_in(record).get(id)
        return None

    def _marks_prompts(self, line: Json) -> bool:
        """Tell whether the release that wrote the line marks what a person types. A session can go on in another."""
        if self._marked_release is ...:
            earlier = lines.before(self._path, self._offset, '"promptSource"')
            self._marked_release = next(([each.get("version")] for each in earlier if authors.has_fields(each)), None)
        return "rowSource" in line or self._marked_release == [line.get("version")]

    def _rewind(self, prompt: Json) -> list[Entry]:
        """Name the messages that the user took back. The client only gives the next prompt an earlier parent."""
        parent = prompt.get("parentUuid")
        if not parent or parent == self._last_id:
            return []
        if not any(each.get("uuid") == parent for each in lines.before(self._path, self._offset, parent)):
            return []
        later = list(takewhile(lambda each: each.get("uuid") != parent, lines.before(self._path, self._offset)))
        abandoned, entries, again = {parent}, [], TranscriptParser(self._path)
        for record in reversed(later):
            if (record.get("parentUuid") or record.get("logicalParentUuid")) in abandoned and "uuid" in record:
                abandoned.add(record["uuid"])
                with suppress(*WRONG_SHAPE):
                    entries += again._entries(record)
        if not any(entry.opens_turn for entry in entries):
            return []  # It is only a side branch, such as parallel tool calls leave.
        ids = [entry.id for entry in entries if entry.kind not in ("command", "pr")]  # A rewind does not undo these.
        return [_entry(prompt, f"{prompt['uuid']}:rewind", Part("rewind", " ".join(ids)))]


def _calls_in(record: Json) -> dict[str, Json]:
    """Return a line's tool calls by id, each with the shell's folder before it ran."""
    calls = (block for block in blocks_of(record["message"]["content"]) if block["type"] == "tool_use")
    return {call["id"]: call | {"cwd": record.get("cwd")} for call in calls}


def _command(record: Json, text: str) -> list[Part]:
    """Return a slash command's arguments, unless they are for the client, as in `/model opus`."""
    name, arguments = _COMMAND_NAME.search(text), _COMMAND_ARGUMENTS.search(text)
    if name and prompts.is_look_up(f"/{name[1]}"):
        return [Part("skip", "")]
    is_request = name and name[1] in _TAKE_A_REQUEST and arguments and len(arguments[1].split()) > 1
    starts_turn = is_request or "origin" in record or "turnOrigin" in record
    if not starts_turn and ("rowSource" in record or _CLIENTS_COMMAND.match(text)):
        return []
    author = authors.of_prompt(record, "", should_have_fields=False)
    return [Part("user", arguments[1] if arguments else "", author)] if author in (authors.PERSON, PROGRAM) else []


def _comment(record: Json, texts: list[str]) -> list[Part]:
    """Return what the user typed while approving a tool call. It stands beside the result."""
    decided_by = dig(record, str, "permissionDecision", "source") or "user"
    own = [text for text in texts if not authors.is_clients_wording(text)]
    if own and decided_by.startswith("user") and not record.get("isMeta"):
        return [Part("user", "\n\n".join(own), authors.at_entry_point(record))]
    return []


def _typed(text: str, author: str) -> Part:
    return Part("skip", "") if prompts.is_look_up(text) else Part("user", prompts.own_words(text), author)


def _entry(record: Json, id: str, part: Part, opening: Opening = None) -> Entry:
    folder, branch, session = (record.get(key) or "" for key in ("cwd", "gitBranch", "sessionId"))
    if not all(isinstance(each, str) for each in (id, part.text, branch, session)):
        raise TypeError("not a string")
    fields: Json = {**part._asdict(), "folder": usable_path(part.folder or folder), "branch": branch}
    fields |= {"session": session, "moved_to": usable_path(folder) if part.folder not in ("", folder) else ""}
    return Entry(id=id, time=parse_time(record["timestamp"]), opens_turn=opening, **fields)
