"""Answer the hooks that expect a reply. All take one path: parse, ask the policy, recall, reply, log."""

import logging
import time
from concurrent.futures import wait
from dataclasses import replace
from functools import partial

from memshare.display import count
from memshare.errors import MemshareError
from memshare.hook import transport
from memshare.hosts.base import Event, Host, Reader
from memshare.hosts.registry import HOSTS
from memshare.llm import spend
from memshare.memories import unread
from memshare.projects.projects import Project
from memshare.recall import briefing, echoes, hints, history, render
from memshare.recall.choice import Recall
from memshare.recall.recall import RecallRequest
from memshare.server.api.announcement import announce
from memshare.server.api.context import Context
from memshare.store import dreams, injected, recovery, shown
from memshare.store.database import FAILURE

KINDS = ("start", "prompt", "failure", "subagent", "choose", "tool")
LONGEST_PROMPT = 2_000_000
# The hook gives a running server 0.9 s. This is the most of it that may go to waiting for a busy writer.
_WAIT_SECONDS = 0.45
_OPENING_SECONDS = 2  # Past this, the search tables are being written again, and a scan is quicker.

_log = logging.getLogger(__name__)


def answer(context: Context, request: transport.Request) -> bytes:
    """Return what the hook prints. A failure is reported only at the start of a session."""
    host, home = HOSTS[request.host], context.state.home
    try:
        event = host.parse(request, home)
        if event.session == transport.PROBE_SESSION:
            context.state.recaller(context.all_projects()).recall(RecallRequest(event.text, context.settings.max_chars))
            return event.session.encode()
        context = replace(context, host=host, policy=context.policy.for_session(event.session))
        context.state.ended_sessions.discard(event.session)
        try:
            context.writer.readers[host.name].admit(event)
            if event.kind in ("choose", "tool"):
                return b""
            if event.kind == "start":
                block, notices = _on_start(context, host, event)
                return host.reply(
                    event, _counted(context, injected.BRIEFINGS, block), [*notices, *host.notices(home, event)]
                )
            if event.kind == "failure":
                return host.reply(event, _counted(context, injected.HINTS, _on_failure(context, event)), [])
            if event.kind == "subagent":
                return host.reply(event, _counted(context, injected.BRIEFINGS, _on_subagent(context, event)), [])
            return host.reply(event, *_on_prompt(context, host, event, request.started))
        finally:  # Last, so that the writer does not compete with the recall.
            context.writer.submit(partial(context.writer.readers[host.name].notice, event))
    except MemshareError as error:
        notice = f"memshare is not working: {error}"
    except Exception as error:
        _log.exception("The %s hook failed", request.name)
        context.state.record_error(error)
        notice = home.disk_full_notice() and f"memshare: {home.disk_full_notice()}"
    return host.reply(Event("start", ""), "", [notice]) if notice and request.name == "start" else b""


def _counted(context: Context, kind: str, block: str) -> str:
    """Add the block to the day's cost, and return it."""
    if block:
        context.writer.submit(partial(injected.add, context.state.database, kind, len(block)))
    return block


def _on_prompt(context: Context, host: Host, event: Event, started: float) -> tuple[str, list[str]]:
    if not event.is_owner or len(event.text) > LONGEST_PROMPT or (host.project and not event.text):
        return "", []
    writer, reader, deadline = context.writer, context.writer.readers[host.name], time.monotonic() + _WAIT_SECONDS
    catch_up = partial(_catch_up, context, reader, event)
    writer.take_in_edits(_WAIT_SECONDS)
    if seconds := reader.seconds_to_wait(event):
        wait([writer.submit(partial(catch_up, True))], min(seconds, deadline - time.monotonic()))
    if not (project := _allowed_project(context, event)):
        return "", []
    recaller = context.recaller(project)
    if recaller.index.is_slow_to_scan(recaller.projects):
        writer.open_index(_OPENING_SECONDS)
    asked = history.Asked(time.time(), event.session, project.id, event.text, host.name)
    with context.state.foreground.answering():
        recall = recaller.recall(_recall_request(context, host, event, project))
    _record_given(context, host, event, recall)
    seconds = time.monotonic() - started

    def log() -> None:
        catch_up(False)
        if reader.may_log(event):
            history.log(context.state.memories, asked, seconds, recall)

    writer.submit(log)
    notice = f"memshare: recalled {count(len(recall.packing.injected) or 1, 'note')}"
    return recall.packing.block, [notice] if recall.packing.block and context.settings.notify else []


def _catch_up(context: Context, reader: Reader, event: Event, is_urgent: bool) -> None:
    reader.notice(event)
    context.writer.catch_up([reader], is_urgent)


def _recall_request(context: Context, host: Host, event: Event, project: Project) -> RecallRequest:
    database = context.state.database
    return RecallRequest(
        host.searched_text(event.text),
        min(context.settings.max_chars, host.most_bytes // 3),  # A character, as they are counted, takes up to three.
        hidden=history.own_passages(database, context.state.catalog, event.session),
        shown=shown.ids(database, event.session) if host.keeps_blocks else (),
        spent=shown.characters(database, event.session),
        loaded=event.loaded,
        situation=None if host.project else context.situation(project, event.session),
    )


def _record_given(context: Context, host: Host, event: Event, recall: Recall) -> None:
    """Record what the session was given. This bypasses the writer, which may be busy until after the next prompt."""
    if host.project:
        echoes.record_given(context.state.database, event.session, recall.packing.rows)
    if host.keeps_blocks and event.session and (items := [*recall.packing.injected, *recall.hinted]):
        shown.add(context.state.database, event.session, items, len(recall.packing.block))


def _on_failure(context: Context, event: Event) -> str:
    if not event.command or not context.policy.may_keep_commands() or not (project := _allowed_project(context, event)):
        return ""
    database, listener = context.state.database, event.session + event.subagent  # A subagent has its own context.
    situation = context.situation(project, event.session)
    found = hints.for_failure(situation, event.command, event.text, shown.ids(database, listener))
    if block := render.block([hint.line for hint in found]):
        shown.add(database, listener, [hint.item for hint in found], len(block))
    return block


def _on_subagent(context: Context, event: Event) -> str:
    context.writer.take_in_edits(_WAIT_SECONDS)
    project = _allowed_project(context, event)
    return briefing.for_subagent(context.situation(project, event.session)) if project else ""


def _on_start(context: Context, host: Host, event: Event) -> tuple[str, list[str]]:
    state, database = context.state, context.state.database
    if cause := context.writer.stuck_notice():  # It may hold the lock that the rest of this would wait for.
        return "", [f"memshare is not working: {cause}"]
    context.writer.take_in_edits(_WAIT_SECONDS)
    if event.source in ("compact", "clear"):
        reader = context.writer.readers[host.name]
        wait([context.writer.submit(partial(_catch_up, context, reader, event, True))], _WAIT_SECONDS / 2)
        history.empty_context(database, state.catalog, event.session)
    if event.parent and event.source == "fork":
        history.inherit_from(database, state.catalog, event.session, event.parent)
    elif event.folder and event.source == "fork":
        ids = context.project(event.folder).ids
        history.inherit(database, state.catalog, event.session, ids, time.time() - event.idle_seconds)
    if not (project := _allowed_project(context, event)):
        return "", _notices(context)
    is_resumed = event.source in ("resume", "fork")
    known = shown.ids(database, event.session) if is_resumed else set()
    given = briefing.compose(context.situation(project, event.session), known, is_resumed)
    shown.add(database, event.session, given.items, len(given.block))
    notices = _notices(context)
    # A problem takes the place of the usual line, so that it stands out. A compaction is no start to the user.
    if not notices and context.settings.announce and event.source in ("startup", "clear", "resume", "fork"):
        notices = [line] if (line := announce(context, project, given, is_resumed)) else []
    return given.block, notices


def _allowed_project(context: Context, event: Event) -> Project | None:
    """Return the session's project if anything may be recalled in it. This records it while its folder exists."""
    if not event.folder and not (context.host and context.host.project):
        return None
    project = context.project(event.folder)
    has_moved = event.current_folder not in ("", event.folder) and context.settings.exclude
    here = context.project(event.current_folder) if has_moved else project
    return project if context.policy.may_recall(project, here) else None


def _notices(context: Context) -> list[str]:
    home, database = context.state.home, context.state.database
    if context.policy.is_paused:
        return ["memshare is paused: nothing is stored or recalled. `memshare resume` turns it back on."]
    problems = home.disk_full_notice(), recovery.notice(home, database), *unread.problems(home, database)
    notices = [f"memshare: {problem}" for problem in problems if problem]
    if failure := database.get(FAILURE):
        notices.append(f"memshare is not working: {failure} `memshare doctor` says more.")
    if context.settings.llm != "none" and (cause := spend.unreported_failure(database)):
        notices.append(f"memshare cannot distil new memories: {cause} Recall goes on, and nothing is lost.")
    if dreams.has_unreported_proposal(database):
        proposal = home.dreams / "PROPOSAL.md"
        notices.append(f"memshare held back a dream that would change over half of the memories. See {proposal}.")
    return notices
