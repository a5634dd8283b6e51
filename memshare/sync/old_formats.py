"""Read the exports and hub tables of earlier formats. Each function converts the records of one to today's.

Releases 0.1.0 and 0.2.0 both wrote format 1. The second wrote what the first lacked as a known value with an extra key.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from memshare.privacy.forgotten import Forgotten, summary_name
from memshare.store.migrations.m005_projects import current_id, folder_above
from memshare.store.migrations.m006_forgets import current_item, hash_of

Json = dict[str, Any]


def from_1(batch: Sequence[Json], forgotten: Forgotten) -> list[Json | None]:
    """Convert the records of one machine. None stands for one that is dropped, and a bad one is left as it is."""
    messages = (each for each in batch if each.get("record") == "message")
    remainders = {hash_of(str(each.get("id"))): str(each.get("text")) for each in messages}
    converted: list[Json | None] = list(batch)
    for number, record in enumerate(batch):
        with suppress(LookupError, TypeError, AttributeError):
            converted[number] = _record_from_1(record, remainders, forgotten)
    return converted


def is_own_table_1(writer: str, batch: Sequence[Json], machine: str, inode: int) -> bool:
    """Did this installation write the table? Its name has the data folder's inode, which a move changes."""
    name = "memshare1-" + hashlib.sha256(repr((machine, inode)).encode()).hexdigest()[:12]
    return writer == name or {each.get("machine") for each in batch if each.get("record") == "event"} == {machine}


def _record_from_1(record: Json, remainders: dict[str, str], forgotten: Forgotten) -> Json | None:
    match record["record"]:
        case "forgotten":
            return {"record": "forgotten", **current_item(record, remainders)}
        case "alias":
            return record | {"alias": current_id(record["alias"])}
        case "event":
            source = record.get("source")
            source = source and source | {"session": current_id(source["session"])}
            return record | {"changes": _changes_from_1(dict(record["changes"])), "source": source}
        case "summary" if forgotten.has(summary_name(record["session"]), record["time"]):  # By its id of that time.
            return None
        case "summary" | "message":
            ids = {name: current_id(record[name]) for name in ("session", "project")}
            agent = {"agent": record["host"]} if record.get("host") else {}
            return record | ids | {"started_in": folder_above(record["project"])} | agent | (record.get("action") or {})
    return record


def _changes_from_1(changes: Json) -> Json:
    if changes.pop("is_procedure", False):
        changes["type"] = "procedure"
    # A text of several lines is there twice. The one on a single line counts if someone has edited only that.
    lines = changes.pop("lines", "")
    if lines and changes["text"].replace("⏎", " ").split() == lines.replace("⏎", " ").split():
        changes["text"] = lines
    if "project" in changes:
        changes["project"] = current_id(changes["project"])
    return changes
