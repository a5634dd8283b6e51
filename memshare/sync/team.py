"""Mirror the team files of the checkouts in which the user has joined. No other checkout is ever read."""

import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from memshare import files
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.privacy import ledger
from memshare.privacy.clean import one_line, with_lines
from memshare.privacy.forgotten import BEFORE_ANY_FORGET, bullet_name
from memshare.projects import projects
from memshare.store import folders, teams
from memshare.store.database import Database
from memshare.store.ids import make_id
from memshare.store.memories import ACTIVE, BY_TEAM, Memories, Memory
from memshare.sync import team_file
from memshare.text import statements


def leave(memories: Memories, ids: tuple[str, ...]) -> None:
    with memories.database.transaction():
        for project in ids:
            teams.drop(memories.database, project)
        memories.erase([memory.id for memory in memories.from_origin(BY_TEAM, ids)])


def files_sharing(database: Database, memories: Collection[str]) -> list[Path]:
    """Return the team files, in any known checkout, to which one of these memories was shared."""
    ids, paths = {id[:10] for id in memories}, []
    for root in sorted({folder.root for folder in folders.select(database)}) if ids else ():
        path = Path(root, team_file.NAME)
        with suppress(MemshareError):
            if path.exists() and ids.intersection(line.id for line in team_file.lines(team_file.read(path))):
                paths.append(path)
    return paths


def has_edits(database: Database) -> bool:
    """Return whether any team file has changed. This runs on every prompt, so it must be quick."""
    return any(team.version != str(files.version(team.path)) for team in teams.select(database))


def sync(home: Home, memories: Memories) -> None:
    database = memories.database
    for project, path, *known, _ in teams.select(database):
        version, problem = str(files.version(path)), ""
        if known != [version, memories.revision()]:
            with database.transaction():
                try:
                    _mirror(home, memories, project, team_file.lines(team_file.read(Path(path))))
                except MemshareError as error:
                    problem = str(error)
                teams.save(database, teams.TeamFile(project, path, version, memories.revision(), problem))


def _mirror(home: Home, memories: Memories, project: str, lines: list[team_file.Line]) -> None:
    forgotten, ids = ledger.read(home.forgotten).forgotten, projects.named(memories.database, project).ids
    here = memories.in_view(ids)
    known = {memory.id for memory in here if memory.origin == BY_TEAM}
    own = [memory for memory in here if not memory.is_mirror]
    # What the user has as a memory of their own is not doubled, and what they shared and then retired is not revived.
    current = {statements.key(memory.text) for memory in own if memory.status == ACTIVE}
    shared = {(memory.id[:10], statements.key(memory.text)) for memory in own}
    mirrored = {}
    for line in lines:
        wording = statements.key(text := with_lines(line.text))
        id = make_id("m", BY_TEAM, project, line.type, text)
        is_own = wording in current or (line.id, wording) in shared
        is_forgotten = any(
            forgotten.has(make_id("m", BY_TEAM, project, line.type, each))
            or forgotten.has(bullet_name(line.id, each))
            or forgotten.refuses(each, ids, BEFORE_ANY_FORGET)
            for each in (text, *map(one_line, line.wordings))
        )
        if wording and not (is_own or is_forgotten):
            mirrored[id] = Memory(id, text, "project", project, line.type, time.time(), BY_TEAM)
    memories.erase(list(known - mirrored.keys()))
    for id in mirrored.keys() - known:
        memories.add(mirrored[id], BY_TEAM)
