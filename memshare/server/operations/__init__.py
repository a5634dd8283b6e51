"""What commands and MCP tools ask of the server. Each operation takes and returns plain JSON values."""

from collections.abc import Callable
from typing import Any

from memshare.server.operations import connecting, dreaming, forgetting, jobs, lookup, remembering, sharing

OPERATIONS: dict[str, Callable[..., Any]] = {
    "ping": jobs.ping,
    "check_model": jobs.check_model,
    "ingest": jobs.ingest,
    "reindex": jobs.reindex,
    "distill": jobs.distill,
    "dream": dreaming.dream,
    "accept_dream": dreaming.accept,
    "undo_dream": dreaming.undo,
    "dream_status": dreaming.status,
    "switch_dreaming": dreaming.switch,
    "promote": dreaming.promote,
    "search": lookup.search,
    "show": lookup.show,
    "list": lookup.list_memories,
    "remember": remembering.remember,
    "pin": remembering.pin,
    "forget": forgetting.forget,
    "sync": sharing.sync,
    "stop_syncing": sharing.stop_syncing,
    "import": sharing.import_file,
    "team": sharing.manage_team,
    "connect": connecting.connect,
    "disconnect": connecting.disconnect,
    "look_at_openclaw": connecting.look,
    "admit_openclaw": connecting.admit,
}
