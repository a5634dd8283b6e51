"""One module for each section. A GET only looks; each change is a POST that then redirects."""

from typing import Any, NamedTuple, TypedDict

from flask import redirect, request, url_for
from werkzeug import Response

from memshare.server.api import server
from memshare.web import kept

call = server.client().call

_FILTERS = ("query", "project", "scope", "type", "status", "agent", "outcome")


class Window(TypedDict):
    start: int
    limit: int


class Notice(NamedTuple):
    text: str
    is_bad: bool = False


def chosen(*names: str) -> dict[str, str]:
    return {name: request.args.get(name, "") for name in names}


def filters_of(section: str) -> dict[str, Any]:
    """Return the filters of a section's list, if the user is in it. Links carry them, so that the list is as it was."""
    is_there = request.blueprint in (section, "forgetting")
    return {name: value for name, value in chosen(*_FILTERS).items() if value and is_there}


def window(limit: int) -> Window:
    return {"start": min(max(0, request.args.get("start", 0, type=int)), 1 << 40), "limit": limit}


def go_to(endpoint: str, *sentences: str | None, is_bad: bool = False, **arguments: Any) -> Response:
    """Redirect to a page, which shows the sentences once, as a notice."""
    text = " ".join(filter(None, sentences))
    return redirect(url_for(endpoint, **arguments, notice=kept.put(Notice(text, is_bad)) if text else None), 303)
