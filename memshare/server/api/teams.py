"""Share memories through the repository's file, and join or leave it."""

from pathlib import Path
from typing import TypedDict

from memshare.client import operation
from memshare.errors import MemshareError
from memshare.memories.markdown_format import ID_LENGTH
from memshare.privacy.clean import with_lines
from memshare.server.api.context import Context
from memshare.server.api.remembering import current
from memshare.server.api.views import Json
from memshare.store import teams
from memshare.store.memories import ACTIVE, BY_TEAM, Memory
from memshare.sync import team, team_file
from memshare.text import similarity


class Team(TypedDict):
    file: str
    joined: str | None
    memories: list[Json]


@operation
def manage_team(context: Context, folder: str, action: str | None, ids: list[str]) -> Team:
    state, project = context.state, context.project(folder)
    path = team_file.checkout_of(project.folder) / team_file.NAME

    def write() -> None:
        if action in ("join", "leave"):
            team.leave(state.memories, project.ids)
        if action == "join":
            context.require_on(project)
            teams.save(state.database, teams.TeamFile(project.id, str(path)))
        elif action == "share":
            _share(context, path, [current(state.memories, id, project.ids) for id in ids])
        elif action == "unshare":
            team_file.update(path, [], [_shared_id(context, path, id) for id in ids])

    context.writer.write(write)
    joined = next((file.path for file in teams.select(state.database) if file.project in project.ids), None)
    lines = team_file.lines(team_file.read(path)) if action != "leave" else []
    listed = [
        {"id": line.id or None, "text": line.whole, "type": line.type, "outdated": _is_outdated(context, line)}
        for line in lines
    ]
    return {"file": str(path), "joined": joined, "memories": listed}


def _share(context: Context, path: Path, chosen: list[Memory]) -> None:
    for memory in chosen:
        if memory.scope != "project" or memory.project not in context.project(str(path.parent)).ids:
            raise MemshareError(f"{memory.id[:7]} is a {memory.scope} memory. Only a project's own can be shared.")
    # The rules for secrets may have grown since it was stored.
    lines = [team_file.Line(memory.id[:ID_LENGTH], with_lines(memory.text), memory.type) for memory in chosen]
    replaced = [
        line.id
        for line in team_file.lines(team_file.read(path))
        if (local := _local_memory(context, line)) and context.state.memories.latest(local) in chosen
    ]
    team_file.update(path, list({line.id: line for line in lines}.values()), replaced)


def _shared_id(context: Context, path: Path, id: str) -> str:
    """Return a line's id in the file, given that id or the one under which a teammate's line is recalled here."""
    lines, prefix = team_file.lines(team_file.read(path)), id.strip("[] ").lower()
    texts = {memory.text for memory in context.state.memories.starting_with(prefix) if memory.origin == BY_TEAM}
    ids = {line.id for line in lines if line.id and (line.id.startswith(prefix[:ID_LENGTH]) or line.text in texts)}
    if len(prefix) < 4 or len(ids) != 1:
        raise MemshareError(f"{id!r} names no one line of {path}. `memshare team` lists them; or edit the file.")
    return ids.pop()


def _local_memory(context: Context, line: team_file.Line) -> Memory | None:
    return next(iter(context.state.memories.starting_with(line.id)), None)


def _is_outdated(context: Context, line: team_file.Line) -> bool:
    local = _local_memory(context, line)
    return bool(local and (local.status != ACTIVE or similarity.key(local.text) != similarity.key(line.text)))
