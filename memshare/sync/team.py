"""Mirror the team files of the checkouts in which the user has joined. No other checkout is ever read."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from memshare import files
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.memories import mirror
from memshare.memories.markdown_format import ID_LENGTH
from memshare.memories.mirror import Note
from memshare.privacy.clean import one_line, with_lines
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.store import folders, teams
from memshare.store.database import Database
from memshare.store.memories import ACTIVE, BY_TEAM, Memories
from memshare.sync import team_file
from memshare.text.similarity import key


def leave(memories: Memories, ids: tuple[str, ...]) -> None:
    with memories.database.transaction():
        for project in ids:
            teams.drop(memories.database, project)
        memories.erase([memory.id for memory in memories.from_origin(BY_TEAM, ids)])


def files_sharing(database: Database, memories: Collection[str]) -> list[Path]:
    """Return the team files, in any known checkout, to which one of these memories was shared."""
    ids, paths = {id[:ID_LENGTH] for id in memories}, []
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
    own = [
        memory for memory in memories.in_view(projects.named(memories.database, project).ids) if not memory.is_mirror
    ]
    # What the user has as a memory of their own is not doubled, and what they shared and then retired is not revived.
    current = {key(memory.text) for memory in own if memory.status == ACTIVE}
    shared = {(memory.id[:ID_LENGTH], key(memory.text)) for memory in own}
    common = Note("", project=project, place=project)
    notes = [
        common._replace(text=with_lines(text), context=tuple(map(one_line, context)), type=type, shared_id=id)
        for id, text, type, context in lines
    ]
    theirs = [
        note for note in notes if key(note.whole) not in current and (note.shared_id, key(note.whole)) not in shared
    ]
    mirror.update(memories, Policy(home, memories.database), BY_TEAM, theirs, project)
