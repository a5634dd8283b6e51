"""Keep evidence of each session's account, in place of the accounts that release 0.2.0 inferred.

An inferred account proves nothing, but it still rules out the others. It stands only for a session that Claude has
read to the end already, so that the memories made from that session can still be compared with new ones.
"""

from collections import defaultdict

import orjson

from memshare.home import Home
from memshare.store.sqlite import SqliteFile

_STATEMENTS = """
    DROP TABLE session_accounts;
    -- The columns are those of store.consents.Evidence.
    CREATE TABLE session_accounts (
        session TEXT PRIMARY KEY,
        folder TEXT NOT NULL,
        account TEXT NOT NULL,
        is_mixed INTEGER NOT NULL,
        traces TEXT NOT NULL,
        runs INTEGER NOT NULL,
        position INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE agreements (subject TEXT PRIMARY KEY, account TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE restrictions (subject TEXT PRIMARY KEY, restriction TEXT NOT NULL) WITHOUT ROWID;
    -- Have the transcripts looked at again, for what they show of their accounts. The cursors stay.
    UPDATE transcripts SET size = 0 WHERE session IN (SELECT id FROM sessions WHERE agent = 'claude-code');
    DELETE FROM state WHERE key IN ('back_off', 'withheld')
"""
_INFERRED = """
    SELECT session, account, (SELECT min(reader) FROM distill_queue WHERE session = id) = 2
    FROM session_accounts JOIN sessions ON session = id WHERE agent = 'claude-code'
"""
_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "apiKeyHelper", "CLAUDE_CODE_OAUTH_TOKEN")


def migrate(database: SqliteFile, home: Home) -> None:
    inferred, was_read = defaultdict(list), {}
    for session, account, was_read[session] in database.run(_INFERRED):
        inferred[session].append(orjson.loads(account))
    is_only_reader = database.column("SELECT DISTINCT backend FROM model_calls WHERE is_answered") == ["claude"]
    database.run_script(_STATEMENTS)
    for session, (first, *others) in inferred.items():
        values = {name: "1" if value == "on" else value for name, value in (first["provider"] | first["login"]).items()}
        stands = is_only_reader and was_read[session] and not others
        recorded = home.root / "variables" / session
        row = {
            "session": session,
            "folder": first["folder"],
            "account": orjson.dumps({"folder": first["folder"], "values": values}).decode() if stands else "",
            "is_mixed": False,
            "traces": orjson.dumps(sorted({trace for each in (first, *others) for trace in _traces(each)})).decode(),
            "runs": recorded.read_bytes().count(b"\n") if recorded.is_file() else 0,
            "position": 0,
        }
        database.insert("session_accounts", [row])


def _traces(account: dict[str, dict[str, str]]) -> list[str]:
    provider, login = account["provider"], account["login"]
    if provider.keys() - {"ANTHROPIC_BASE_URL"}:
        return ["elsewhere"]
    names = [name for name in _KEYS if name in login] or [name for name in ["oauthAccount"] if name in login]
    return [f"{name}={value}" for name, value in (provider | {name: login[name] for name in names}).items()]
