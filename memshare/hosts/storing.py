"""Store a batch of a conversation, whichever host it was read from."""

from collections.abc import Sequence
from dataclasses import replace

from memshare.capture import intake
from memshare.capture.archive import Archive
from memshare.capture.entry import Entry, rewound_ids
from memshare.forget import erasure
from memshare.hosts.base import Host
from memshare.hosts.echoes import Echoes
from memshare.memories import reconcile
from memshare.privacy.policy import Policy, is_off_prompt
from memshare.projects.projects import Project
from memshare.storage import Storage
from memshare.store import cursors
from memshare.store.cursors import ChatCursor, FileCursor


def store(
    storage: Storage,
    policy: Policy,
    host: Host,
    project: Project,
    entries: Sequence[Entry],
    cursor: FileCursor | ChatCursor,
    modified: float = 0,
    is_final: bool = True,
) -> None:
    """Write what the session's policy allows, and then save the cursor, which stands after the entries.

    What is left out now stays out for good, unless the batch is not final and may be judged again. If the entries
    are the last in a file, `modified` is that file's time.
    """
    session, archive = policy.session, Archive(storage.home, storage.database)
    if any(entry.kind == "user" and entry.opens_turn and is_off_prompt(entry.text) for entry in entries):
        erasure.keep_session_out(storage, session)
    kept, taken_back = intake.sift(policy, project, entries, cursor, modified)
    for start, end in taken_back:
        erasure.retract_turn(storage, session, start, end)
    echoes = Echoes(storage, host, session)
    kept = [replace(each, text=echoes.removed_from(each.text)) if each.kind == "assistant" else each for each in kept]
    written = archive.write(host.name, session, project.id, kept)
    if written and (rewound := rewound_ids(kept)):
        reconcile.take_back(storage.memories, rewound)
    with storage.database.transaction():
        archive.record_seen(session, entries if is_final else kept, written)
        cursors.save(storage.database, cursor)
