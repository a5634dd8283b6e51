"""Give each entry a project, in place of the parts and joint ids of release 0.2.0, and add the table of links.

When a session had started above a repository, 0.2.0 stored its work in there as a part: a session of its own with the
id SESSION--in-HASH, under the joint id REPOSITORY#from-HASH. The second hash is of the id of the folder above.
"""

import hashlib
import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import orjson

from memshare import files
from memshare.home import Home
from memshare.lenient_json import object_in
from memshare.projects import checkouts, remotes
from memshare.store.sqlite import SqliteFile

_PART = re.compile(r"--in-[0-9a-f]{8}$")
_JOINT = re.compile(r"#from-[0-9a-f]{12}$")
_STATEMENTS = """
    -- The top of the clone or worktree that holds the folder.
    ALTER TABLE folders ADD COLUMN top TEXT NOT NULL DEFAULT '';
    CREATE INDEX folders_by_project ON folders (project);
    -- The message's project, if that is not its session's.
    ALTER TABLE messages ADD COLUMN project TEXT NOT NULL DEFAULT '';
    ALTER TABLE distill_queue ADD COLUMN project TEXT NOT NULL DEFAULT '';
    UPDATE distill_queue SET project = coalesce((SELECT project FROM sessions WHERE id = session), '');
    -- See store.links.
    CREATE TABLE project_links (project TEXT NOT NULL, other TEXT NOT NULL, PRIMARY KEY (project, other)) WITHOUT ROWID;
    CREATE TABLE project_visits (
        project TEXT NOT NULL, other TEXT NOT NULL, until REAL NOT NULL, PRIMARY KEY (project, other)
    ) WITHOUT ROWID;
    ALTER TABLE summaries RENAME TO old_summaries;
    CREATE TABLE summaries (
        session TEXT NOT NULL,
        project TEXT NOT NULL,
        time REAL NOT NULL,
        origin TEXT NOT NULL,
        done TEXT NOT NULL,
        open TEXT NOT NULL,
        next TEXT NOT NULL,
        goal TEXT NOT NULL DEFAULT '',
        branch TEXT NOT NULL DEFAULT '',
        pull_request INTEGER NOT NULL DEFAULT 0,
        is_aside INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (session, project)
    );
    INSERT INTO summaries SELECT * FROM old_summaries;
    DROP TABLE old_summaries;
    CREATE INDEX summaries_by_project ON summaries (project, time)
"""


def current_ids(session: str, project: str) -> tuple[str, str, str]:
    """Return what a session and a project of 0.2.0 are called now, and a project for the session to have started in.

    This is also for the readers of old exports and hubs. A joint id has only a hash of the folder's id, so the third
    value is then a stand-in that no folder has.
    """
    joint = _JOINT.search(project)
    return _PART.sub("", session), _JOINT.sub("", project), joint[0] if joint else project


def migrate(database: SqliteFile, home: Home) -> None:
    database.run_script(_STATEMENTS)
    _fill_tops(database)
    parts = [path for path in home.session_files() if _PART.search(path.stem)]
    for path in parts:
        _append_to_whole(database, path)
    stored = [(id, agent) for id, agent in database.run("SELECT id, agent FROM sessions") if _PART.search(id)]
    for session, agent in {(_PART.sub("", id), agent) for id, agent in stored}:
        _fold_rows(database, session, home.session_file(agent, session))
    for path in (path for path in home.root.glob("variables/*") if _PART.search(path.name)):
        files.append(path.with_name(_PART.sub("", path.name)), path.read_bytes())
        path.unlink()
    if _rename_ids(database) or parts:
        files.remove(home.index)
    add_spellings(database)


def _fill_tops(database: SqliteFile) -> None:
    for path, root in database.run("SELECT path, root FROM folders"):
        checkout = checkouts.around(Path(path)) if os.path.isdir(path) else None
        top = str(checkout.top) if checkout else root if Path(path).is_relative_to(root) else path
        database.run("UPDATE folders SET top = ? WHERE path = ?", top, path)


def _append_to_whole(database: SqliteFile, part: Path) -> None:
    """Move a part's lines to the end of its session's file, so that other programs' offsets into that stay valid."""
    session, whole = _PART.sub("", part.stem), part.with_stem(_PART.sub("", part.stem))
    records = list(map(object_in, part.read_bytes().splitlines()))
    known = database.value("SELECT project FROM sessions WHERE id = ?", part.stem)
    joint = known or next((each["memshare"]["project"] for each in records[:1] if each.get("type") == "session"), "")
    content = whole.read_bytes() if whole.exists() else b""
    lines = []
    for record in records:
        if record.get("type") == "session" and not content:
            lines.append(_encode(record | {"id": session, "memshare": {"project": _folder_of(database, joint)}}))
        elif record.get("type") != "session" and (ours := record.get("data") or record.get("memshare")):
            ours["project"] = _JOINT.sub("", joint)
            lines.append(_encode(record))
    present = set(content.splitlines(keepends=True))  # After a crash, some have been moved already.
    start = b"\n" if content and not content.endswith(b"\n") else b""
    files.append(whole, start + b"".join(line for line in lines if line not in present))
    part.unlink()


def _folder_of(database: SqliteFile, joint: str) -> str:
    ids = database.column("SELECT project FROM folders UNION SELECT alias FROM project_aliases")
    found = (id for id in ids if joint.endswith(hashlib.sha256(id.encode()).hexdigest()[:12]))
    return next(found, current_ids("", joint)[2])


def _fold_rows(database: SqliteFile, session: str, path: Path) -> None:
    """Replace the rows of a session's parts. The server lists the appended lines' messages when it starts."""
    family = "(session = ?1 OR session GLOB ?1 || '--in-*')"
    readers = dict(database.run(f"SELECT time, min(reader) FROM distill_queue WHERE {family} GROUP BY time", session))
    grown = database.value("SELECT max(grown) FROM sessions WHERE id GLOB ? || '--in-*'", session)
    database.run(f"DELETE FROM distill_queue WHERE {family}", session)
    database.run("DELETE FROM sessions WHERE id GLOB ? || '--in-*'", session)
    own, stop = "", 0
    for line in path.read_bytes().splitlines(keepends=True) if path.exists() else ():
        record, start, stop = object_in(line), stop, stop + len(line)
        with suppress(KeyError, ValueError):  # A damaged line.
            project = (record.get("data") or record["memshare"]).get("project", own)
            if record["type"] == "session":
                own = project
                row = {"id": session, "agent": path.parent.parent.name, "project": own, "size": 0, "grown": grown}
                database.insert("sessions", [row], "IGNORE")
            else:
                said = datetime.fromisoformat(record["timestamp"]).timestamp()
                place = {"session": session, "start": start, "stop": stop, "project": project}
                database.insert("distill_queue", [{**place, "time": said, "reader": readers.get(said, 0)}])


def _rename_ids(database: SqliteFile) -> bool:
    """Rename the parts and joint ids in every other table. Return whether there were any."""
    count = database.value("SELECT total_changes()")
    for table in ("memories", "markdown_files", "summaries"):
        repository = "substr(project, 1, length(project) - length('#from-') - 12)"
        database.run(f"UPDATE {table} SET project = {repository} WHERE project GLOB '*#from-????????????'")
    for table in ("messages", "memory_events", "matches", "summaries"):
        whole = "substr(session, 1, length(session) - length('--in-') - 8)"
        database.run(f"UPDATE OR REPLACE {table} SET session = {whole} WHERE session GLOB '*--in-????????'")
    database.run("DELETE FROM project_aliases WHERE alias GLOB '*#from-????????????'")
    for number, text in database.run("SELECT number, changes FROM memory_events WHERE instr(changes, '#from-')"):
        changes = orjson.loads(text)
        changes |= {"project": _JOINT.sub("", changes["project"])} if "project" in changes else {}
        database.run("UPDATE memory_events SET changes = ? WHERE number = ?", orjson.dumps(changes).decode(), number)
    for row, text in database.run("SELECT rowid, about FROM dream_notes WHERE instr(about, '--in-')"):
        about = orjson.dumps([_PART.sub("", id) for id in orjson.loads(text)]).decode()
        database.run("UPDATE dream_notes SET about = ? WHERE rowid = ?", about, row)
    return bool(database.value("SELECT total_changes()") > count)


def add_spellings(database: SqliteFile) -> None:
    """Make each remote that release 0.1.0 stored as it was spelt an alias of the name that all its spellings share."""
    if database.run("DELETE FROM state WHERE key = 'linked_ids' AND value RETURNING 1"):  # Release 0.2.0 has done this.
        return
    select = " UNION ".join(
        f"SELECT project FROM {table}" for table in ("folders", "sessions", "memories", "summaries")
    )
    for id in database.column(select):
        was_renamed = database.value("SELECT 1 FROM project_aliases WHERE alias = ?", id)
        is_in_use = database.value("SELECT 1 FROM folders WHERE project IN (?, ?)", id, remotes.name(id))
        if remotes.name(id) != id and (is_in_use or not was_renamed):
            former = "SELECT alias, until FROM project_aliases WHERE project = ?2"
            insert = f"INSERT OR IGNORE INTO project_aliases SELECT ?1, * FROM ({former} UNION SELECT ?2, ?3)"
            database.run(insert, remotes.name(id), id, datetime.now().timestamp())
            database.run("UPDATE folders SET project = ? WHERE project = ?", remotes.name(id), id)


def _encode(record: dict[str, Any]) -> bytes:
    line = orjson.dumps(record)
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator.encode(), b"\\u%04x" % ord(separator))
    return line + b"\n"
