"""Keep evidence of each session's account, in place of the accounts that release 0.2.0 inferred.

An inferred account proves nothing, but it still rules out the others. It counts as proven only for a session that
Claude has read to the end already, so that the memories made from that session can still be compared with new ones.
"""

from collections import defaultdict

import orjson

from memshare.home import Home
from memshare.store.sqlite import SqliteFile, as_list

_STATEMENTS = """
    DROP TABLE session_accounts;
    -- See store.consents.Evidence.
    CREATE TABLE session_accounts (
        session TEXT PRIMARY KEY,
        folder TEXT NOT NULL,
        account TEXT NOT NULL DEFAULT '',
        is_mixed INTEGER NOT NULL DEFAULT 0,
        traces TEXT NOT NULL,
        runs INTEGER NOT NULL,
        position INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID;
    -- Have the transcripts looked at again, for what they show of their accounts. The cursors stay.
    UPDATE transcripts SET size = 0 WHERE session IN (SELECT id FROM sessions WHERE agent = 'claude-code')
"""
_INFERRED = "SELECT session, account FROM session_accounts JOIN sessions ON session = id WHERE agent = 'claude-code'"
_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "apiKeyHelper", "CLAUDE_CODE_OAUTH_TOKEN")


def migrate(database: SqliteFile, home: Home) -> None:
    inferred = defaultdict(list)
    for session, account in database.run(_INFERRED):
        inferred[session].append(orjson.loads(account))
    is_only_reader = database.column("SELECT DISTINCT backend FROM model_calls WHERE is_answered") == ["claude"]
    database.run_script(_STATEMENTS)
    for session, accounts in inferred.items():
        first, recorded = accounts[0], home.root / "variables" / session
        runs = recorded.read_bytes().count(b"\n") if recorded.is_file() else 0
        traces = sorted({trace for account in accounts for trace in _traces(account)})
        row = {"session": session, "folder": first["folder"], "traces": as_list(traces), "runs": runs}
        was_read = database.value("SELECT min(reader) FROM distill_queue WHERE session = ?", session) == 2
        if is_only_reader and was_read and len(accounts) == 1:
            settings = first["provider"] | first["login"]
            values = {name: "1" if value == "on" else value for name, value in settings.items()}
            row["account"] = orjson.dumps({"folder": first["folder"], "values": values}).decode()
        database.insert("session_accounts", [row])


def _traces(account: dict[str, dict[str, str]]) -> list[str]:
    provider, login = account["provider"], account["login"]
    if provider.keys() - {"ANTHROPIC_BASE_URL"}:
        return ["elsewhere"]
    names = [name for name in _KEYS if name in login] or [name for name in ["oauthAccount"] if name in login]
    return [f"{name}={value}" for name, value in (provider | {name: login[name] for name in names}).items()]
