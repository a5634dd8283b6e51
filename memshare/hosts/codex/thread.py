"""Turn the lines of a rollout into entries.

The format is internal to Codex and changes between releases, so only known shapes are kept. What the person typed is
in the events. The messages that go to the model are passed over, since Codex writes its own under the role "user" too.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath

from memshare.capture.entry import PROGRAM, Entry, Kind, Opening
from memshare.hook import layout
from memshare.hosts.codex import actions, prompts
from memshare.hosts.codex.actions import Action, Calls, text_of
from memshare.hosts.lines import Json
from memshare.hosts.prompts import is_look_up
from memshare.hosts.transcripts import WRONG_SHAPE, usable_path
from memshare.lenient_json import dig

AGENT = "codex"
_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")  # A UUID that sorts by time.
_COPYING_SECONDS = 1
_IMPORTED_TURN = "external-import"  # How the ids start of the turns that /import copies from another agent.
_AUTOMATIC_TURN = re.compile("exec|automation|heartbeat|schedule")  # In a `turn_trigger`. Apps have many of their own.


class Thread:
    """Follows one rollout from its first line, which says whose it is."""

    def __init__(self, meta: Json, started: float) -> None:
        self.id, self.folder = layout.file_name(meta["id"]), usable_path(meta["cwd"])
        # A subagent's prompts are its parent's words, and its report is read from the parent's rollout.
        self.is_subagent = isinstance(meta.get("source"), dict) and not meta["source"].get("custom")
        self.branch = str((meta.get("git") or {}).get("branch") or "")
        self.remote = str((meta.get("git") or {}).get("repository_url") or "")
        self._meta, self._started = meta, started
        self._via = _via(meta, "")  # Who writes this turn's prompts.
        self._current_folder, self._calls = self.folder, Calls()
        self._turn, self._turns = self.id, 0
        self._counts: Counter[str] = Counter()  # Of each speaker's messages in this turn.
        self._is_copied = bool(meta.get("forked_from_id")) and not meta.get("history_base")  # An older fork.
        self._is_answering = self._is_reviewing = False
        self._is_imported = False
        self._plan = self._goal = ""  # The last one proposed, and the last one set.
        self._said: list[dict[str, None]] = []  # The ids of the entries that followed from each prompt.

    def read(self, kind: str, payload: Json, time: float) -> list[Entry]:
        """Return the entries of the next line."""
        if kind == "event_msg" and payload["type"] in ("task_started", "turn_started"):
            self._start_turn(str(payload.get("turn_id")), time)
            self._via = _via(self._meta, dig(payload, str, "turn_attribution", "turn_trigger"))
        elif not self._turns and time > self._started + _COPYING_SECONDS:
            self._is_copied = False
        is_goal = kind == "event_msg" and payload["type"] == "thread_goal_updated"  # It is set between turns.
        if self._is_copied or (self._is_imported and not is_goal):
            return []
        entries: list[Entry] = []
        if kind == "turn_context":
            self._current_folder = usable_path(payload.get("cwd") or self._current_folder)
        elif kind == "event_msg":
            entries += self._of_event(payload["item"] if payload["type"] == "item_completed" else payload, time)
        elif kind == "response_item":
            with suppress(*WRONG_SHAPE):  # Tools' inputs and results vary more than messages do, and matter less.
                entries += [self._done(each, time) for each in self._calls.read(payload, self._current_folder)]
        return self._without_repeats(entries)

    def _start_turn(self, id: str, time: float) -> None:
        is_ordered = bool(_ORDERED_ID.fullmatch(id))
        self._is_copied &= id < self.id if is_ordered else time <= self._started + _COPYING_SECONDS
        self._turns, self._is_answering, self._is_imported = self._turns + 1, False, id.startswith(_IMPORTED_TURN)
        if (turn := id if is_ordered else f"{self.id}:{self._turns}") != self._turn:
            self._turn, self._counts = turn, Counter()

    def _of_event(self, event: Json, time: float) -> Iterator[Entry]:
        match event["type"]:
            case "UserMessage" | "user_message":
                yield self._prompt(_message(event), time)
            case "AgentMessage" | "agent_message":
                yield self._entry(self._next_key("assistant"), "assistant", _message(event), time)
            case "thread_goal_updated":  # It is repeated as the goal's status changes.
                goal, self._goal = self._goal, event["goal"]["objective"]
                if goal != self._goal and not event.get("turnId"):  # In a turn, it is the agent that sets one.
                    entry = self._entry(self._next_key("goal"), "user", self._goal, time)
                    yield replace(entry, opens_turn="prompt", via=self._via)
            case "Plan":
                self._plan = event["text"]
                yield self._entry(self._next_key("plan"), "assistant", self._plan, time)
            case "EnteredReviewMode" | "entered_review_mode":
                self._is_reviewing = True
            case "ExitedReviewMode" | "exited_review_mode" | "turn_aborted" | "task_complete" | "turn_complete":
                self._is_reviewing = False
            case "thread_rolled_back":
                kept = max(0, len(self._said) - event["num_turns"])
                self._said, undone = self._said[:kept], [id for ids in self._said[kept:] for id in ids]
                yield self._entry(self._next_key("rewind"), "rewind", " ".join(undone), time)
            case _:
                with suppress(*WRONG_SHAPE):
                    yield from [self._done(each, time) for each in actions.of_item(event, self._current_folder)]

    def _prompt(self, message: str, time: float) -> Entry:
        text = "" if self._is_reviewing else prompts.typed(message)  # /review writes its own.
        kind: Kind = "user"
        if plan := self._plan if self._plan and text == prompts.PLAN_APPROVAL else prompts.approved_plan(message):
            kind, text = "plan", plan
        elif is_look_up(prompts.with_slash(text)):
            kind, text = "skip", ""
        opening: Opening = "command" if kind == "skip" else "prompt"
        if self._is_answering and self._turns:  # The oldest rollouts do not mark turns.
            opening = None
        self._is_answering, self._plan = True, ""
        self._said.append({})
        via = PROGRAM if prompts.is_unattended(text) else self._via
        return replace(self._entry(self._next_key("user"), kind, text, time), opens_turn=opening, via=via)

    def _done(self, action: Action, time: float) -> Entry:
        folder = usable_path(action.folder) or self._current_folder
        if action.branch and PurePath(folder) == PurePath(self._current_folder):
            self.branch = action.branch  # A rollout names only the branch that it started on.
        entry = self._entry(action.key, action.kind, action.text, time)
        via = self._via if action.kind == "user" else action.via
        return replace(entry, folder=folder, via=via, outcome=action.outcome, signature=action.signature)

    def _next_key(self, speaker: str) -> str:
        """Number the messages, since older rollouts give them no ids."""
        self._counts[speaker] += 1
        return f"{speaker}{self._counts[speaker]}"

    def _entry(self, key: str, kind: Kind, text: str, time: float) -> Entry:
        id = f"{self._turn}:{''.join(key.split())[:120]}"
        return Entry(id, kind, text.strip(), time, self._current_folder, self.branch, self.id)

    def _without_repeats(self, entries: list[Entry]) -> list[Entry]:
        """Drop what an earlier line has reported in another form, and note the rest in case it is rolled back."""
        said = self._said[-1] if self._said else {}
        new = [entry for entry in entries if entry.id not in said]
        said |= dict.fromkeys(entry.id for entry in new)
        return new


def _message(event: Json) -> str:
    return event["message"] if "message" in event else text_of(event["content"])


def _via(meta: Json, trigger: str) -> str:
    """Return who writes a turn's prompts. A program's thread can go on at the terminal, and the reverse."""
    if "sdk" in str(meta.get("originator")) or _AUTOMATIC_TURN.search(trigger):
        return PROGRAM
    is_for_people = meta.get("source", "cli") in ("cli", "vscode") and meta.get("thread_source") in (None, "user")
    return "" if is_for_people or trigger == "user" else PROGRAM
