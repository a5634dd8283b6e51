"""Answer Claude Code's hooks."""

import json
import os
import time
from concurrent.futures import wait
from dataclasses import dataclass
from pathlib import Path

import orjson

from memshare.capture import ledger, projects
from memshare.errors import MemshareError
from memshare.recall import history
from memshare.recall.pack import Packing
from memshare.recall.recall import Recaller
from memshare.server import wire
from memshare.server.state import State
from memshare.server.worker import Worker
from memshare.settings import Settings
from memshare.store.database import FAILURE

LONGEST_PROMPT = 2_000_000
_FORK_WAIT_SECONDS = 0.4


@dataclass(frozen=True)
class HookEvent:
    session: str
    transcript: str
    folder: str
    prompt: str
    source: str
    quiet_seconds: float  # Since the last response, for a session that is resumed or forked.

    @classmethod
    def parse(cls, payload: bytes, environment: dict[str, str]) -> "HookEvent":
        fields = json.loads(payload.decode(errors="replace"))

        def text(name: str) -> str:
            return str(fields.get(name) or "").encode(errors="replace").decode()

        # `cwd` follows the shell's `cd`. The project is where the session started.
        folder = environment.get("CLAUDE_PROJECT_DIR") or text("cwd")
        quiet_seconds = float(fields.get("seconds_since_last_response") or 0)
        return cls(text("session_id"), text("transcript_path"), folder, text("prompt"), text("source"), quiet_seconds)


def on_prompt(state: State, worker: Worker, event: HookEvent, settings: Settings) -> bytes:
    if event.session == wire.PROBE_SESSION:
        Recaller(state.index, state.model, list(state.index.catalog.projects())).recall(
            event.prompt, settings.max_chars
        )
        return wire.PROBE_SESSION.encode()
    # A fork starts with its parent's messages, which must be known before anything is quoted to it.
    if os.path.exists(event.transcript) and not history.has_spoken(state.database, event.session):
        _watch(worker, event)
        wait([worker.submit(worker.catch_up_live)], timeout=_FORK_WAIT_SECONDS)
    try:
        with state.foreground.answering():
            packing = _recall(state, worker, event, settings)
    finally:
        _watch(worker, event)  # Last, so that the worker does not compete with the recall.
    if packing.block and settings.notify:
        context = {"hookEventName": "UserPromptSubmit", "additionalContext": packing.block}
        message = f"memshare: recalled {len(packing.injected)} {'note' if len(packing.injected) == 1 else 'notes'}"
        return orjson.dumps({"systemMessage": message, "hookSpecificOutput": context})
    return packing.block.encode()


def _recall(state: State, worker: Worker, event: HookEvent, settings: Settings) -> Packing:
    database, index, moment = state.database, state.index, time.time()
    is_off = ledger.read(state.home.forgotten).paused_since or state.home.is_disabled(event.session)
    if is_off or not event.folder or len(event.prompt) > LONGEST_PROMPT:
        return Packing()
    project = projects.resolve(database, event.folder)
    if project.is_excluded(settings.exclude):
        return Packing()
    recall = Recaller(index, state.model, project.ids).recall(
        event.prompt,
        settings.max_chars,
        hidden=history.own_passages(database, index.catalog, event.session),
        shown=history.shown(database, event.session),
    )
    if recall.packing.injected and event.session:
        history.note_shown(database, event.session, recall.packing.injected)
    worker.submit(lambda: history.log(database, moment, event.session, project.id, event.prompt, recall))
    return recall.packing


def on_session_start(state: State, worker: Worker, event: HookEvent, _settings: Settings) -> bytes:
    _watch(worker, event)
    if event.source in ("compact", "clear"):
        history.reset_context(state.database, event.session)
    if event.folder:
        project = projects.resolve(state.database, event.folder)  # Recorded while the folder exists.
        if event.source == "fork":
            last_response = time.time() - event.quiet_seconds
            history.inherit(state.database, state.index.catalog, event.session, project.ids, last_response)
    if ledger.read(state.home.forgotten).paused_since:
        return notice("memshare is paused: nothing is stored or recalled. `memshare resume` turns it back on.")
    if failure := state.database.get(FAILURE):
        raise MemshareError(f"{failure} `memshare doctor` says more.")
    return b""


def notice(message: str) -> bytes:
    """Shown to the user, and not sent to the model."""
    return orjson.dumps({"systemMessage": message})


def _watch(worker: Worker, event: HookEvent) -> None:
    if event.transcript:
        worker.submit(lambda: worker.watch.add(Path(event.transcript).resolve()))
