"""One module for each section. A GET only looks; each change is a POST that then redirects."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, TypedDict

from flask import redirect, request, url_for
from werkzeug import Response

from memshare.errors import MemshareError
from memshare.home import Home
from memshare.server import remote
from memshare.server.api.browsing.health import is_paused
from memshare.server.api.browsing.projects import list_projects
from memshare.server.api.views import Json
from memshare.web import kept

call = remote.client().call

_FILTERS = ("query", "project", "scope", "type", "status", "agent", "outcome", "branch")


class Window(TypedDict):
    start: int
    limit: int


class Notice(NamedTuple):
    text: str
    is_bad: bool
    draft: Mapping[str, Any]  # What the user had typed into a form that was not saved.


def chosen(*names: str) -> dict[str, str]:
    return {name: request.args.get(name, "") for name in names}


def filters_of(section: str) -> dict[str, Any]:
    """Return the filters of a section's list, if the user is in it. Links carry them, so that the list is as it was."""
    is_there = request.blueprint in (section, "forgetting")
    return {name: value for name, value in chosen(*_FILTERS).items() if value and is_there}


def projects() -> list[Json]:
    return call(list_projects, os.getcwd())


def one_of(listed: list[Json]) -> str:
    """Return the chosen project or else the first, for a page that means nothing across projects."""
    return request.args.get("project") or (listed[0]["id"] if listed else "")


def require_unpaused() -> None:
    if is_paused(Home.from_environment()):
        raise MemshareError("Nothing was changed, because memshare is paused. `memshare resume` turns it back on.")


def window(limit: int) -> Window:
    return {"start": min(max(0, request.args.get("start", 0, type=int)), 1 << 40), "limit": limit}


def go_to(
    endpoint: str, *sentences: str | None, is_bad: bool = False, draft: Mapping[str, Any] = {}, **arguments: Any
) -> Response:
    """Redirect to a page, which shows the sentences once, as a notice. Its form starts with the draft."""
    text = " ".join(filter(None, sentences))
    notice = kept.put(Notice(text, is_bad, draft)) if text else None
    return redirect(url_for(endpoint, **arguments, notice=notice), 303)
