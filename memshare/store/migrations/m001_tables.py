"""Create the tables of release 0.1.0."""

from memshare.home import Home
from memshare.store.sqlite import SqliteFile

_STATEMENTS = """
    -- How far each of the agent's transcripts has been read.
    CREATE TABLE transcripts (
        path TEXT PRIMARY KEY,
        inode INTEGER NOT NULL DEFAULT 0,
        size INTEGER NOT NULL DEFAULT 0,  -- past `cursor` if the last line was half written
        cursor INTEGER NOT NULL DEFAULT 0,
        session TEXT NOT NULL DEFAULT '',
        folder TEXT NOT NULL DEFAULT '',  -- where the session started
        muted INTEGER NOT NULL DEFAULT 0,  -- the rest of this turn is not to be stored
        skipped_lines INTEGER NOT NULL DEFAULT 0
    );
    -- `size` is how much of the session file is listed in `messages`. `grown` is when that last rose.
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY, agent TEXT NOT NULL, project TEXT NOT NULL, size INTEGER NOT NULL, grown REAL NOT NULL
    );
    -- Every message that was seen, kept or not. A fork lists the messages that it inherited.
    CREATE TABLE messages (
        id TEXT NOT NULL, session TEXT NOT NULL, PRIMARY KEY (id, session)
    ) WITHOUT ROWID;
    CREATE INDEX messages_by_session ON messages (session);
    CREATE TABLE folders (path TEXT PRIMARY KEY, root TEXT NOT NULL, identity TEXT, project TEXT NOT NULL);
    CREATE TABLE project_aliases (
        project TEXT NOT NULL, alias TEXT NOT NULL, PRIMARY KEY (project, alias)
    ) WITHOUT ROWID;
    -- When a session's context was last emptied, and what has been injected since.
    CREATE TABLE context_resets (session TEXT PRIMARY KEY, time REAL NOT NULL);
    CREATE TABLE shown (
        session TEXT NOT NULL, item TEXT NOT NULL, time REAL NOT NULL, PRIMARY KEY (session, item)
    ) WITHOUT ROWID;
    CREATE TABLE recalls (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        time REAL NOT NULL,
        session TEXT NOT NULL,
        project TEXT NOT NULL,
        prompt TEXT NOT NULL,
        items TEXT NOT NULL,  -- a JSON list of the ids that were injected
        characters INTEGER NOT NULL,
        verdict TEXT NOT NULL,
        seconds REAL NOT NULL,  -- from the start of the hook's process to the reply
        why TEXT NOT NULL  -- JSON, with no text of the user's. See recall.history.why.
    );
    CREATE INDEX recalls_by_time ON recalls (time, characters, seconds);
    CREATE TABLE unhelpful (item TEXT NOT NULL, recall INTEGER NOT NULL, PRIMARY KEY (item, recall)) WITHOUT ROWID;
    -- The columns are those of store.memories.Memory and Event.
    CREATE TABLE memories (
        id TEXT PRIMARY KEY,
        text TEXT NOT NULL,
        scope TEXT NOT NULL,
        project TEXT NOT NULL,
        type TEXT NOT NULL,
        time REAL NOT NULL,
        origin TEXT NOT NULL,
        importance INTEGER NOT NULL,
        pinned INTEGER NOT NULL,
        status TEXT NOT NULL,
        until REAL NOT NULL,
        superseded_by TEXT NOT NULL,
        overrides TEXT NOT NULL,
        promoted REAL NOT NULL,
        stale REAL NOT NULL
    );
    CREATE INDEX memories_by_project ON memories (project);
    CREATE INDEX overriding_memories ON memories (overrides) WHERE overrides != '';
    CREATE TABLE memory_events (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        memory TEXT NOT NULL,
        machine TEXT NOT NULL,
        time REAL NOT NULL,
        action TEXT NOT NULL,
        actor TEXT NOT NULL,
        changes TEXT NOT NULL,  -- a JSON object of the columns of `memories` that it set
        id TEXT NOT NULL UNIQUE,
        clock INTEGER NOT NULL,
        session TEXT, message TEXT, speaker TEXT, quote TEXT, said REAL
    );
    CREATE INDEX events_by_memory ON memory_events (memory);
    CREATE INDEX events_by_session ON memory_events (session);
    CREATE TABLE summaries (
        session TEXT PRIMARY KEY,
        project TEXT NOT NULL,
        time REAL NOT NULL,
        origin TEXT NOT NULL,
        done TEXT NOT NULL,
        open TEXT NOT NULL,
        next TEXT NOT NULL
    );
    -- Each line of the session files, and what has distilled it: 0 nothing, 1 the rules, 2 a language model.
    CREATE TABLE distill_queue (
        session TEXT NOT NULL,
        start INTEGER NOT NULL,
        stop INTEGER NOT NULL,
        time REAL NOT NULL,
        reader INTEGER NOT NULL DEFAULT 0,
        failures INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (session, start)
    ) WITHOUT ROWID;
    CREATE INDEX distill_queue_by_reader ON distill_queue (reader, time);
    CREATE TABLE model_calls (time REAL NOT NULL, backend TEXT NOT NULL, characters INTEGER NOT NULL, is_answered);
    CREATE TABLE markdown_files (
        name TEXT PRIMARY KEY COLLATE NOCASE,
        project TEXT NOT NULL,
        version TEXT NOT NULL DEFAULT '',  -- of the file when it was last read or written
        problem TEXT NOT NULL DEFAULT ''
    );
    -- The columns are those of store.cursors.ChatCursor.
    CREATE TABLE openclaw_cursors (
        name TEXT PRIMARY KEY,
        audience TEXT NOT NULL,
        version TEXT NOT NULL,
        mark TEXT NOT NULL,
        position INTEGER NOT NULL,
        muted INTEGER NOT NULL,
        last_reply REAL NOT NULL
    );
    -- What a chat host has been given. `is_private` if it belongs to a project.
    CREATE TABLE loans (item TEXT NOT NULL, session TEXT NOT NULL, time REAL NOT NULL, is_private INTEGER NOT NULL);
    CREATE INDEX loans_by_session ON loans (session, time);
    -- Memories that were put in memory-lancedb-pro's table, with a hash of the row as it was written.
    CREATE TABLE published (memory TEXT PRIMARY KEY, content TEXT NOT NULL);
    -- Each time that a prompt matched a memory. See store.matches.
    CREATE TABLE matches (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        memory TEXT NOT NULL,
        time REAL NOT NULL,
        session TEXT NOT NULL,
        query TEXT NOT NULL,
        relevance REAL NOT NULL,
        UNIQUE (memory, time)
    );
    -- The columns are those of store.dreams.Dream, Note and Links. The lists are JSON.
    CREATE TABLE dreams (
        number INTEGER PRIMARY KEY,
        time REAL NOT NULL,
        phases TEXT NOT NULL,
        outcome TEXT NOT NULL,
        revision INTEGER NOT NULL,
        last_event INTEGER NOT NULL
    );
    CREATE TABLE dream_notes (dream INTEGER NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, about TEXT NOT NULL);
    CREATE INDEX notes_by_dream ON dream_notes (dream);
    CREATE TABLE links (memory TEXT PRIMARY KEY, concepts TEXT NOT NULL, related TEXT NOT NULL);
    -- The keys of the records that the hub is known to hold, and in whose table.
    CREATE TABLE hub_items (key TEXT PRIMARY KEY, writer TEXT NOT NULL) WITHOUT ROWID;
    -- The team files that the user has opted in to, each with its version and the memories' when it was last read.
    CREATE TABLE teams (
        project TEXT PRIMARY KEY,
        path TEXT NOT NULL,
        version TEXT NOT NULL DEFAULT '',
        revision INTEGER NOT NULL DEFAULT 0,
        problem TEXT NOT NULL DEFAULT ''
    );
    CREATE TABLE state (key TEXT PRIMARY KEY, value);
    INSERT INTO state VALUES ('created', (julianday('now') - julianday('1970-01-01')) * 86400)
"""


def migrate(database: SqliteFile, home: Home) -> None:
    database.run_script(_STATEMENTS)
