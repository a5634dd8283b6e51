"""Rewrite the forgets in forgotten.jsonl in one shape. The readers of old exports and hubs use `current_item` too.

Release 0.1.0 named a message alike whether all of it went or only a part, and a memory's text only by one hash. Its
lines have no `format`, or 1 if they came from another machine. Those of release 0.2.0 have 2.
"""

import hashlib
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from memshare import files
from memshare.home import Home
from memshare.lenient_json import dig, object_in
from memshare.store.sqlite import SqliteFile
from memshare.text.similarity import key

Json = dict[str, Any]
FORMAT = 3
_REMEMBER = re.compile(rb"memshare\S{0,2}[ _]+remember")
_STRING = re.compile(rb'"(?:[^"\\\n]|\\.)*"')


def current_item(old: Json, remainders: Mapping[str, str]) -> Json:
    """Convert one item. `remainders` has what its own machine kept of each message, by the hash of the message's id."""
    item = {"hash": old["hash"], "time": old.get("time", 0), "since": old.get("since", 0), "part": old.get("part")}
    item |= {"is_local": bool(old.get("local") or old.get("is_local")), "keeps_memories": old.get("format", 1) == 1}
    if part := old.get("part"):
        spans = [span | {"fingerprint": _fingerprint(span.get("fingerprint"))} for span in part["spans"]]
        item["part"] = part | {"spans": spans}
    elif item["keeps_memories"] and (text := remainders.get(old["hash"], "")).strip():
        spans = [{"start": run.start(), "end": run.end(), "fingerprint": None} for run in re.finditer(" {2,}", text)]
        item["part"] = {"length": len(text), "spans": spans}
    if wording := old.get("wording"):
        match = "phrase" if wording["match"] == "phrase" else "copy"
        item["wording"] = wording | {"fingerprint": _fingerprint(wording["fingerprint"]), "match": match}
    return item


def hash_of(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def migrate(database: SqliteFile, home: Home) -> None:
    lines = home.forgotten.read_bytes().splitlines() if home.forgotten.exists() else []
    events = [event for line in lines if (event := object_in(line))]
    forgets = [event for event in events if event.get("event") == "forget" and "hash" in event]
    if not forgets:
        return
    _mark_mirrors(database, home)
    of_first_release = (each for each in forgets if each.get("format", 1) == 1 or each.get("keeps_memories"))
    times = {each["hash"]: each.get("time", 0) for each in of_first_release}
    stored = [message for path in home.session_files() for message in _messages(path, times)] if times else []
    applied = database.value("SELECT value FROM state WHERE key = 'applied_forgets'")
    if applied is None and stored:
        _close_sessions(database, home, dict(sorted((project, times[hash]) for hash, _, project in stored)))
    if all(event.get("format") == FORMAT for event in forgets):
        return
    own = [event for event in forgets if "format" not in event]  # Release 0.1.0 has carried these out.
    later = [event for event in forgets if "format" in event]  # And 0.2.0 as many of these as `applied` says.
    # Release 0.2.0 added a second line for a message of which 0.1.0 had erased a part.
    exact = {(event["hash"], event.get("time")) for event in later if event.get("part")}

    def converted(old: list[Json], remainders: Mapping[str, str]) -> list[Json]:
        kept = (each for each in old if each.get("part") or (each["hash"], each.get("time")) not in exact)
        return [each if each.get("format") == FORMAT else _line(current_item(each, remainders)) for each in kept]

    done = converted(own, {hash: text for hash, text, _ in stored}) + converted(later[: applied or 0], {})
    waiting = converted(later[applied or 0 :], {}) + list(map(_line, _remembered(database, home, times)))
    others = [event for event in events if event.get("event") != "forget"]
    files.replace(home.forgotten, b"".join(map(files.json_line, [*others, *done, *waiting])))
    database.insert("state", [{"key": "applied_forgets", "value": len(done)}], "REPLACE")


def _mark_mirrors(database: SqliteFile, home: Home) -> None:
    """Record that an earlier release has copied these notes, and may have left some out. See memories.mirror."""
    if database.value("SELECT 1 FROM folders UNION SELECT 1 FROM memory_events"):
        names = ["auto-memory", *(f"team{project}" for project in database.column("SELECT project FROM teams"))]
        names += ["openclaw-notes", "openclaw-table"] if (home.root / "openclaw.json").exists() else []
        database.insert("state", [{"key": f"last_look:{name}", "value": "0"} for name in names])


def _line(item: Json) -> Json:
    return {"event": "forget", "format": FORMAT, **{name: value for name, value in item.items() if value}}


def _fingerprint(old: Json | None) -> Json | None:
    return old and {"size": old["size"], "hash": old["hash"]}


def _messages(path: Path, hashes: Mapping[str, float]) -> Iterator[tuple[str, str, str]]:
    """Yield the hash, what is left and the session's project, for each message of the file that is named."""
    project = _project_of(path)
    for record in map(object_in, path.read_bytes().splitlines()[1:]):
        if (hash := hash_of(str(record.get("id")))) in hashes:
            content = dig(record, list, "message", "content")
            yield hash, content[0]["text"] if content else dig(record, str, "data", "file"), project


def _project_of(path: Path) -> str:
    with path.open("rb") as file:
        return dig(object_in(file.readline()), str, "memshare", "project")


def _close_sessions(database: SqliteFile, home: Home, last_forget: Mapping[str, float]) -> None:
    """Add nothing to a stored session from before release 0.1.0 last erased a message in its project.

    That may have been a `forget --matching`, whose words were not recorded. Migration 3 has the transcripts read again
    for their commands, which could bring those words back.
    """
    closed = {path.stem: last_forget[id] for path in home.session_files() if (id := _project_of(path)) in last_forget}
    database.insert("state", [{"key": "closed_until", "value": orjson.dumps(closed).decode()}], "REPLACE")


def _remembered(database: SqliteFile, home: Home, hashes: Mapping[str, float]) -> Iterator[Json]:
    """Find the forgotten memories in the calls that added them, and forget their copies in those sessions."""
    transcripts = [(Path(path), session) for path, session in database.run("SELECT path, session FROM transcripts")]
    for path, session in [*transcripts, *((path, path.stem) for path in home.session_files())] if hashes else ():
        for text in {text for text in _arguments(path) if hash_of(key(text)) in hashes}:
            plain = text.strip().rstrip(".。!！").translate(str.maketrans("İΣς“”‘’", "iσσ\"\"''", "*`"))
            folded = "".join(plain.lower().split()).encode()
            fingerprint = {"size": len(folded), "hash": hashlib.sha256(b"copy\0" + folded).hexdigest()[:32]}
            wording = {"fingerprint": fingerprint, "match": "copy", "projects": [hash_of(session)]}
            name = hash_of(f"wording {fingerprint['hash']} {session}")
            yield {"hash": name, "time": hashes[hash_of(key(text))], "is_local": True, "wording": wording}


def _arguments(path: Path) -> Iterator[str]:
    """Yield what may be a memory's text in the lines that call `remember`: each string, its lines and its words."""
    with suppress(OSError), path.open("rb") as file:
        for literal in _STRING.findall(b"".join(filter(_REMEMBER.search, file))):
            with suppress(ValueError):
                yield (text := orjson.loads(literal))
                yield from text.splitlines()
                yield from shlex.split(text) if "remember" in text else ()
