"""Answer the hooks that expect a reply. All take one path: parse, ask the policy, recall, reply, log."""

import logging
import math
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from memshare.capture.archive import Archive
from memshare.display import count
from memshare.errors import MemshareError
from memshare.hook import hook_client, layout, transport, variables
from memshare.hosts.base import Event, Host, Reader
from memshare.hosts.registry import HOSTS
from memshare.llm import spend
from memshare.privacy.policy import is_off_prompt
from memshare.privacy.session_variables import LLM
from memshare.projects.projects import Project
from memshare.recall import briefing, hints, history, pack, recall, search
from memshare.recall.pack import Block
from memshare.recall.situation import Situation
from memshare.server.api import keeping_out, status
from memshare.server.api.announcement import announce
from memshare.server.api.choices import Choice
from memshare.server.api.context import Context
from memshare.store import dreams, shown, usage
from memshare.store.database import FAILURE

LONGEST_PROMPT = 2_000_000
# The hook gives a running server 0.9 s. This is the most of it that may go to waiting for a busy writer.
_WAIT_SECONDS = 0.45
_START_WAIT_SECONDS = 1.5
_COMMITS_SECONDS = 0.6  # For those that were made or pulled since the last session.
_CHOICE_SECONDS = 50

_log = logging.getLogger(__name__)


@dataclass
class Reply:
    """What a hook prints. Its lines count as shown at once, since the next hook may be on its way."""

    blocks: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    if_delivered: list[Callable[[], object]] = field(default_factory=list)
    if_lost: list[Callable[[], object]] = field(default_factory=list)
    at_last: list[Callable[[], object]] = field(default_factory=list)  # In either case, once the hook is free to go.

    def add(self, context: Context, listener: str, block: Block, counted_as: str = "") -> None:
        """Add a block for a session, or for one of its subagents."""
        database = context.state.database
        if not block.lines:
            return
        self.blocks.append(block.text)
        context.note_given(block.ids, listener)
        if listener and context.host and context.host.keeps_blocks:
            shown.add(database, listener, block.ids)
            self.if_lost.append(partial(shown.remove, database, listener, block.ids))
        if counted_as:
            self.if_delivered.append(partial(usage.add, database, counted_as, listener, len(block.text), time.time()))


def answer(context: Context, request: transport.Request, send: Callable[[bytes], None]) -> None:
    """Send what the hook prints. A failure is reported only at the start of a session."""
    host, home, reply = HOSTS[request.host], context.state.home, Reply()
    event = Event(request.name, "")
    try:
        event = host.parse(request, home)
        if event.session == transport.PROBE_SESSION:
            everything = dict.fromkeys(context.all_projects(), math.inf)
            search.explicit(context.situation(context.project_named("")), event.text, everything, 1)
            send(event.session.encode())
            return
        if event.kind == "prompt" and _may_answer(host, event):
            recall.prepare(context.state.model, host.searched_text(event.text))
        context = replace(context, host=host, policy=context.policy.for_session(event.session))
        context.state.ended_sessions.discard(event.session)
        context = _admitted(context, host, event)
        _HANDLERS[event.kind](context, host, event, reply, request.started)
    except Exception as error:
        if not isinstance(error, MemshareError):
            _log.exception("The %s hook failed", request.name)
            context.state.record_error(error)
        problem = f"memshare is not working: {error}" if isinstance(error, MemshareError) else ""
        problem = problem or (home.disk_full_notice() and f"memshare: {home.disk_full_notice()}")
        for undo in reply.if_lost:
            with suppress(OSError, sqlite3.Error):
                undo()
        reply = Reply(notices=[problem] if problem and event.kind == "start" else [])

    try:
        send(host.reply(event, "\n".join(reply.blocks), reply.notices))
    except ConnectionError:  # The hook has given up.
        for undo in reply.if_lost:
            undo()
    else:
        for task in reply.if_delivered:
            context.writer.submit(task)
    for task in reply.at_last:
        task()
    if event.session or event.transcript:  # Last, so that the writer does not compete with the recall.
        context.writer.submit(partial(context.writer.readers[host.name].notice, event))


def _admitted(context: Context, host: Host, event: Event) -> Context:
    """Settle what the session allows. If that cannot be recorded now, answer the event without a language model."""
    try:
        context.writer.readers[host.name].admit(event)
    except sqlite3.OperationalError:  # The database is locked, or the disk is full.
        return replace(context, policy=replace(context.policy, environment={**context.policy.environment, LLM: "none"}))
    return context


def _on_prompt(context: Context, host: Host, event: Event, reply: Reply, started: float) -> None:
    if not _may_answer(host, event):
        return
    if event.session and is_off_prompt(event.text):
        variables.disable(str(context.state.home.root), event.session)
        reply.blocks.append(keeping_out.SWITCHED_OFF)
        reply.notices.append(keeping_out.SWITCHED_OFF)
        reply.at_last.append(partial(keeping_out.keep_session_out, context, event.session))
        return
    writer, reader, deadline = context.writer, context.writer.readers[host.name], time.monotonic() + _WAIT_SECONDS
    writer.take_in_edits(_WAIT_SECONDS)
    if seconds := reader.seconds_to_wait(event):
        wait(
            [writer.submit(partial(_catch_up, context, reader, event, True))], min(seconds, deadline - time.monotonic())
        )
    if not (project := _allowed_project(context, event)):
        return

    state, searched = context.state, host.searched_text(event.text)
    if (source := _take_owed(context, event, reply)) is not None:
        _empty_context(context, host, start := replace(event, source=source))
        _brief(context, project, start, reply)
    _deliver(context, event, state.choices.take_ready(event.session), reply)

    situation, asked = (
        _situation(context, project, event, reply),
        history.Asked(time.time(), event.session, project.id, event.text, host.name),
    )
    chooser = state.choices.destination(situation) if searched else None
    with state.foreground.answering():
        result = recall.for_prompt(situation, searched, event.loaded, only_sure=bool(chooser))
    reply.add(context, event.session, result.block)
    if result.block.lines and context.settings.notify:
        reply.notices.append(f"memshare: recalled {count(len(result.block.lines), 'note')}")
    seconds = time.monotonic() - started

    def without_private_words(text: str) -> str:
        private = Archive(state.home, state.database).private_words(event.session)
        private.learn(event.text)
        return private.hide(text)

    def log() -> None:
        _catch_up(context, reader, event, False)
        if reader.may_log(event):
            history.log(state.memories, asked._replace(prompt=without_private_words(asked.prompt)), seconds, result)

    def go_on() -> None:
        state.choices.begin(context.situation(project, event.session), asked, without_private_words(searched), chooser)
        context.read_commits(project, 0)

    reply.if_delivered.append(log)
    reply.at_last.append(go_on)


def _on_choose(context: Context, host: Host, event: Event, reply: Reply, _started: float) -> None:
    is_on = context.settings.llm != "none" and context.settings.daily_choices
    if is_on and _may_answer(host, event) and _allowed_project(context, event):
        _deliver(context, event, context.state.choices.wait_for(event.session, event.text, _CHOICE_SECONDS), reply)


def _on_tool(context: Context, _host: Host, event: Event, reply: Reply, _started: float) -> None:
    if event.is_owner and not event.subagent:
        _deliver(context, event, context.state.choices.take_ready(event.session), reply)


def _deliver(context: Context, event: Event, choice: Choice | None, reply: Reply) -> None:
    """Add the lines that a language model chose, unless they may no longer be said."""
    if not choice or choice.is_stale() or not (project := _allowed_project(context, event)):
        return
    situation = _situation(context, project, event, reply)
    most_bytes = situation.listener.most_bytes
    block = pack.pack(choice.lines.result(), pack.RECALL, context.settings.max_chars, most_bytes, situation.shown)
    if block.lines:
        reply.add(context, event.session, block)
        reply.if_delivered.append(partial(history.log_choice, context.state.memories, choice.asked, block))


def _on_failure(context: Context, host: Host, event: Event, reply: Reply, started: float) -> None:
    _on_tool(context, host, event, reply, started)
    if (
        event.is_owner
        and event.command
        and context.policy.may_keep_commands()
        and (project := _allowed_project(context, event))
    ):
        listener = event.session + event.subagent  # A subagent has its own context.
        known = shown.ids(context.state.database, listener)
        block = hints.for_failure(_situation(context, project, event, reply), event.command, event.text, known)
        reply.add(context, listener, block, usage.HINT)


def _on_subagent(context: Context, _host: Host, event: Event, reply: Reply, _started: float) -> None:
    context.writer.take_in_edits(_WAIT_SECONDS)
    if event.is_owner and (project := _allowed_project(context, event)):
        reply.add(context, "", briefing.for_subagent(context.situation(project, event.session)), usage.BRIEFING)


def _on_start(context: Context, host: Host, event: Event, reply: Reply, _started: float) -> None:
    state = context.state
    if cause := context.writer.stuck_notice():  # It may hold the lock that the rest of this would wait for.
        reply.notices.append(f"memshare is not working: {cause}")
        return
    context.writer.take_in_edits(_START_WAIT_SECONDS)
    owed = _take_owed(context, event, reply) if event.is_owner else None
    _empty_context(context, host, event)
    if event.source == "fork" and (event.parent or event.folder):
        last_response = time.time() - event.idle_seconds
        parent = event.parent or history.parent_at(
            state, context.project(event.folder, is_urgent=True).ids, last_response
        )
        if parent:
            history.inherit(state, event.session, parent)
    if not host.keeps_start_text:
        dropped = shown.ids(state.database, shown.at_start(event.parent or event.session))
        for listener in (event.session, shown.at_start(event.session)):
            shown.remove(state.database, listener, dropped)

    reply.notices += _notices(context)
    if event.is_owner and (project := _allowed_project(context, event)):
        given = _brief(context, project, replace(event, source=owed) if owed == "compact" else event, reply)
        if not host.keeps_start_text:
            shown.add(state.database, shown.at_start(event.session), given.ids)
        # A problem takes the place of the usual line, so that it stands out. A compaction is no start to the user.
        if not reply.notices and context.settings.announce and event.source != "compact":
            reply.notices += filter(None, [announce(context, project, given, event.source in ("resume", "fork"))])
    reply.notices += host.notices(state.home, event)


def _take_owed(context: Context, event: Event, reply: Reply) -> str | None:
    """Return the source of the start whose briefing the session is owed, if any. It is owed again if this is lost."""
    home = str(context.state.home.root)
    marker = Path(layout.owed_file(home, event.session))
    try:
        source = marker.read_text(errors="replace")
        marker.unlink()
    except OSError:
        return None
    reply.if_lost.append(partial(hook_client.owe_briefing, home, event.session, source))
    return source


def _empty_context(context: Context, host: Host, event: Event) -> None:
    if event.source in ("compact", "clear"):
        reader = context.writer.readers[host.name]
        wait([context.writer.submit(partial(_catch_up, context, reader, event, True))], _START_WAIT_SECONDS)
        history.empty_context(context.state, event.session)


def _brief(context: Context, project: Project, event: Event, reply: Reply) -> Block:
    context.read_commits(project, _COMMITS_SECONDS)
    block = briefing.compose(context.situation(project, event.session), event.source)
    reply.add(context, event.session, block, usage.BRIEFING)
    return block


_HANDLERS = {
    "start": _on_start,
    "prompt": _on_prompt,
    "choose": _on_choose,
    "tool": _on_tool,
    "failure": _on_failure,
    "subagent": _on_subagent,
}
KINDS = tuple(_HANDLERS)


def _may_answer(host: Host, event: Event) -> bool:
    return event.is_owner and len(event.text) <= LONGEST_PROMPT and bool(event.text or not host.project)


def _situation(context: Context, project: Project, event: Event, reply: Reply) -> Situation:
    """Return the situation for one more block in a reply, which shares the host's limit with the others."""
    situation = context.situation(project, event.session)
    most_bytes = situation.listener.most_bytes - sum(len(block.encode()) + 1 for block in reply.blocks)
    return replace(situation, listener=replace(situation.listener, most_bytes=most_bytes))


def _catch_up(context: Context, reader: Reader, event: Event, is_urgent: bool) -> None:
    reader.notice(event)
    context.writer.catch_up([reader], is_urgent)


def _allowed_project(context: Context, event: Event) -> Project | None:
    """Return the session's project if anything may be recalled in it. This records it while its folder exists."""
    if not event.folder and not (context.host and context.host.project):
        return None
    project = context.project(event.folder, is_urgent=True)
    has_moved = event.current_folder not in ("", event.folder) and context.settings.exclude
    here = context.project(event.current_folder, is_urgent=True) if has_moved else project
    return project if context.policy.may_recall(project, here) else None


def _notices(context: Context) -> list[str]:
    home, database = context.state.home, context.state.database
    if context.policy.is_paused:
        return ["memshare is paused: nothing is stored or recalled. `memshare resume` turns it back on."]
    problems = home.disk_full_notice(), *status.file_problems(home, database)
    notices = [f"memshare: {problem}" for problem in problems if problem]
    if failure := database.get(FAILURE):
        notices.append(f"memshare is not working: {failure} `memshare doctor` says more.")
    if context.settings.llm != "none" and (cause := spend.unreported_failure(database)):
        notices.append(f"memshare cannot distil new memories: {cause} Recall goes on, and nothing is lost.")
    if dreams.has_unreported_proposal(database):
        proposal = home.dreams / "PROPOSAL.md"
        notices.append(f"memshare held back a dream that would change over half of the memories. See {proposal}.")
    return notices
