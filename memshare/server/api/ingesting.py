"""Read transcripts and build the index now, and wait for that."""

from pathlib import Path
from typing import TypedDict

from memshare.client import operation
from memshare.hook import variables
from memshare.hosts import progress
from memshare.index import memory_rows
from memshare.server.api.context import Context
from memshare.store import consents, cursors
from memshare.system import waiting


class Ingested(TypedDict):
    transcripts: int
    passages: int
    new_passages: int
    skipped_lines: int


@operation
def ingest(context: Context, paths: list[str], wait: bool, folder: str = "") -> Ingested:
    """Read these transcripts, each as its own host's, and rescan all known ones.

    Given the caller's folder, read the new commits of its project and of the known ones too.
    """
    database = context.state.database
    old_passages, old_skipped = _totals(context)

    def enqueue() -> None:
        # The command's variables govern what it reads, however much later that is stored or distilled. A transcript
        # that an earlier command has brought in whole keeps that command's.
        unread = progress.unread(database, list(map(Path, paths)))
        new = [path for path in paths if Path(path) in unread or consents.command_variables(database, path) is None]
        consents.save_command_variables(database, new, variables.without_keys(context.policy.environment))
        for reader in context.writer.readers.values():
            reader.rescan([Path(path) for path in paths])

    context.writer.write(enqueue)
    for project in [*map(context.project_named, context.all_projects()), context.project(folder)] if folder else ():
        context.read_commits(project, 0)
    rescan(context)
    if wait:
        wait_until_searchable(context)
        for reader in context.writer.readers.values():
            context.writer.write(reader.mirror_notes)
    passages, skipped = _totals(context)
    new, skipped = passages - old_passages, skipped - old_skipped
    return Ingested(transcripts=len(paths), passages=passages, new_passages=new, skipped_lines=skipped)


@operation
def reindex(context: Context) -> int:
    """Rebuild the index, and return the number of passages."""
    known = context.all_projects()
    context.writer.rebuild_index()
    for id in known:
        context.read_commits(context.project_named(id), 0)
    wait_until_searchable(context)
    return _totals(context)[0]


@operation
def catch_up_with_backup(context: Context) -> None:
    """Bring the index in line with a restored memory.db. What was forgotten since is erased when the server starts."""
    context.writer.write(lambda: memory_rows.invalidate(context.state.catalog))
    wait_until_searchable(context)


def rescan(context: Context) -> None:
    for reader in context.writer.readers.values():
        context.writer.submit(reader.rescan)


def wait_until_searchable(context: Context) -> None:
    def is_done() -> bool:
        if is_pending := any((pending := context.writer.pending()).values()):
            context.report(pending)
        return not is_pending

    waiting.until(is_done)


def _totals(context: Context) -> tuple[int, int]:
    """Return the numbers of passages and of skipped lines."""
    return sum(context.state.catalog.projects().values()), cursors.count_skipped_lines(context.state.database)
