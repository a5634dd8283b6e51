"""Merge the parts of a session into one, in which each entry has a project, and name each remote in one way.

When a session had started above a repository, release 0.2.0 stored its work in there as a part: a session of its own
named SESSION--in-HASH, in a project named REPOSITORY#from-HASH. The second hash is of the id of the folder above.
"""

import hashlib
import os
import re
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from memshare import files
from memshare.home import Home
from memshare.lenient_json import dig, object_in
from memshare.projects import checkouts, remotes
from memshare.store.sqlite import SqliteFile

# It ends an id, which may be within JSON.
_SUFFIX = re.compile(r'(?:--in-[0-9a-f]{8}|#from-[0-9a-f]{12})(?="|$)')
_COLUMNS_WITH_IDS = """memories.project markdown_files.project summaries.project summaries.session messages.session
    memory_events.session memory_events.changes matches.session dream_notes.about""".split()


def current_id(id: str) -> str:
    """Return what a session or a project of 0.2.0 is called now. The reader of old exports and hubs uses this too."""
    return _SUFFIX.sub("", id)


def folder_above(project: str) -> str:
    """Return a stand-in for the project in which a part's session started, or "" if the project is no part's."""
    return project.removeprefix(current_id(project))


def migrate(database: SqliteFile, home: Home) -> None:
    for path, root in database.run("SELECT path, root FROM folders"):
        database.run("UPDATE folders SET top = ? WHERE path = ?", _top_of(path, root), path)
    parts = [path for path in home.session_files() if _SUFFIX.search(path.stem)]
    for path in parts:
        _append_to_whole(database, path)
    stored_parts = database.run("SELECT id, agent FROM sessions WHERE id GLOB '*--in-????????'")
    for session, agent in {(current_id(id), agent) for id, agent in stored_parts}:
        _merge_rows(database, session, home.session_file(agent, session))
    for path in home.root.glob("variables/*--in-????????"):
        files.append(path.with_name(current_id(path.name)), path.read_bytes())
        path.unlink()
    if _rename_ids(database) or parts:
        files.remove(home.index)
    if not database.run("DELETE FROM state WHERE key = 'linked_ids' AND value RETURNING 1"):  # 0.2.0 has done this.
        add_spellings(database)


def _top_of(path: str, root: str) -> str:
    if os.path.isdir(path) and (checkout := checkouts.around(Path(path))):
        return str(checkout.top)
    return root if Path(path).is_relative_to(root) else path


def _append_to_whole(database: SqliteFile, part: Path) -> None:
    """Move a part's lines to the end of its session's file, so that other programs' offsets into that stay valid."""
    whole = part.with_stem(current_id(part.stem))
    header, *records = map(object_in, part.read_bytes().split(b"\n"))
    project = database.value("SELECT project FROM sessions WHERE id = ?", part.stem)
    project = project or dig(header, str, "memshare", "project")
    content = whole.read_bytes() if whole.exists() else b""
    if header and not content:
        header |= {"id": whole.stem, "memshare": {"project": _start(database, project)}}
        files.append(whole, files.json_line(header))
    elif content and not content.endswith(b"\n"):
        files.append(whole, b"\n")
    lines = []
    for record in records:
        if details := record.get("data") or record.get("memshare"):
            details["project"] = current_id(project)
            lines.append(files.json_line(record))
    moved = set(content.splitlines(keepends=True))  # Before a crash.
    files.append(whole, b"".join(line for line in lines if line not in moved))
    part.unlink()


def _start(database: SqliteFile, project: str) -> str:
    """Return the project in which a part's session started."""
    ids = database.column("SELECT project FROM folders UNION SELECT alias FROM project_aliases")
    found = (id for id in ids if project.endswith(hashlib.sha256(id.encode()).hexdigest()[:12]))
    return next(found, folder_above(project))


def _merge_rows(database: SqliteFile, session: str, path: Path) -> None:
    """Replace the rows of a session's parts. The server lists the appended lines' messages when it starts."""
    with_parts = "(session = ?1 OR session GLOB ?1 || '--in-*')"
    select = f"SELECT time, min(reader) FROM distill_queue WHERE {with_parts} GROUP BY time"
    readers = dict(database.run(select, session))
    database.run(f"DELETE FROM distill_queue WHERE {with_parts}", session)
    grown = max(database.column("DELETE FROM sessions WHERE id GLOB ? || '--in-*' RETURNING grown", session))
    started_in, stop = "", 0
    for line in path.read_bytes().splitlines(keepends=True) if path.exists() else ():
        record = object_in(line)
        start, stop = stop, stop + len(line)
        with suppress(KeyError, ValueError):  # A damaged line.
            project = (record.get("data") or record["memshare"]).get("project", started_in)
            if record["type"] == "session":
                started_in = project
                row = {"id": session, "agent": path.parent.parent.name, "project": project, "size": 0, "grown": grown}
                database.insert("sessions", [row], "IGNORE")
            else:
                said = datetime.fromisoformat(record["timestamp"]).timestamp()
                place = {"session": session, "start": start, "stop": stop, "project": project}
                database.insert("distill_queue", [{**place, "time": said, "reader": readers.get(said, 0)}])


def _rename_ids(database: SqliteFile) -> bool:
    """Rename the parts and their projects in every other table. Return whether there were any."""
    count = database.value("SELECT total_changes()")
    for table, column in (name.split(".") for name in _COLUMNS_WITH_IDS):
        values = database.column(f"SELECT DISTINCT {column} FROM {table} WHERE {column} NOT NULL")
        for old in filter(_SUFFIX.search, values):
            database.run(f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?", current_id(old), old)
    database.run("DELETE FROM project_aliases WHERE alias GLOB '*#from-????????????'")
    return bool(database.value("SELECT total_changes()") > count)


def add_spellings(database: SqliteFile) -> None:
    """Make each remote that release 0.1.0 stored as it was spelt an alias of the name that all its spellings share."""
    tables = "folders", "sessions", "memories", "summaries"
    for id in database.column(" UNION ".join(f"SELECT project FROM {table}" for table in tables)):
        name = remotes.name(id)
        was_renamed = database.value("SELECT 1 FROM project_aliases WHERE alias = ?", id)
        is_in_use = database.value("SELECT 1 FROM folders WHERE project IN (?, ?)", id, name)
        if name != id and (is_in_use or not was_renamed):
            aliases = "SELECT ?1, alias, until FROM project_aliases WHERE project = ?2 UNION SELECT ?1, ?2, ?3"
            database.run(f"INSERT OR IGNORE INTO project_aliases {aliases}", name, id, time.time())
            database.run("UPDATE folders SET project = ? WHERE project = ?", name, id)
