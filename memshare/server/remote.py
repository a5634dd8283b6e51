"""Call the server from another process, as in `remote.call(remote.search, ...)`, without importing the server's code.

A client sends only an operation's name. So the type checker reads the imports below, and a running program gets an
object with that name in place of each. The imports would take longer than all the rest of a command.
"""

import os
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Concatenate

from memshare.client import Client, P, R
from memshare.hook import layout
from memshare.hosts import hook

if TYPE_CHECKING:
    from memshare.home import Home
    from memshare.server.api.distilling import distill
    from memshare.server.api.dreaming import (
        accept_dream,
        dream,
        dream_status,
        promote,
        reject_dream,
        switch_dreaming,
        undo_dream,
    )
    from memshare.server.api.finding import about, find_sessions
    from memshare.server.api.forgetting import forget
    from memshare.server.api.importing import import_file, preview_import, undo_import
    from memshare.server.api.ingesting import ingest
    from memshare.server.api.lookup import explain, has_text, labels, list_memories, search, show
    from memshare.server.api.remembering import pin, remember
    from memshare.server.api.server import ping
    from memshare.server.api.status import list_file_problems, report_status
    from memshare.server.api.status_line import status_line
    from memshare.server.api.syncing import stop_syncing, sync
    from memshare.server.api.teams import manage_team
    from memshare.server.api.work import preview_briefing, timeline
else:

    def __getattr__(name: str) -> SimpleNamespace:
        if name.startswith("_"):
            raise AttributeError(name)
        return SimpleNamespace(__name__=name)


def client(host: str = "", home: "Home | None" = None, environment: Mapping[str, str] = os.environ) -> Client:
    """Return a client for the server. `host` names the agent on whose behalf it calls."""
    root = str(home.root) if home else layout.data_folder()
    return Client(root, dict(environment), hook.caller(dict(environment), host))


def call(function: Callable[Concatenate[Any, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Run an operation on the server, as the user."""
    return client().call(function, *args, **kwargs)
