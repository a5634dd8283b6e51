from collections.abc import Sequence
from typing import Any, cast

from flask import Blueprint, render_template, request
from werkzeug import Response

from memshare.display import shortened
from memshare.server.api import editing, lookup, remembering
from memshare.server.api.browsing.memories import browse
from memshare.server.api.browsing.projects import list_projects
from memshare.server.api.editing import Changes, Edited
from memshare.server.api.views import Item
from memshare.store.ids import is_memory_id
from memshare.store.memories import TRIGGERS
from memshare.web import kept
from memshare.web.pages import call, chosen, filters_of, go_to, window

blueprint = Blueprint("memories", __name__)

_FIELDS = ("text", "place", "type", *TRIGGERS)
_NAMES = {"text": "wording", "project": "scope", "pinned": "pin", **dict.fromkeys(TRIGGERS, "triggers")}
_CLEANED = "Part of what you typed was not stored: what follows <private> is left out, and secrets are masked."


@blueprint.get("/")
def index() -> str:
    page = window(50)
    filters = chosen("scope", "type", "status", "agent")
    found = call(browse, **chosen("query", "project"), filters=filters, **page)
    return render_template("memories.html", projects=call(list_projects), **found, **page)


@blueprint.get("/new")
def new() -> str:
    return render_template("new.html", projects=call(list_projects))


@blueprint.post("/new")
def add() -> Response:
    typed, (scope, project) = request.form["text"], _place(request.form["place"])
    editing.check_place(scope, project)
    kind, pin = request.form.get("type") or None, "pinned" in request.form
    if kind:
        editing.check_type(kind)
    memory = call(remembering.remember, typed, None, scope, kind, pin=pin, project_id=project)
    return _show(
        memory["id"],
        "Remembered." if memory["action"] == "added" else "That was known already, so no second memory was added.",
        *(f"It supersedes {_quoted(old)}" for old in memory["supersedes"]),
        _CLEANED if editing.was_cleaned(typed, remembering.statement(typed)) else None,
    )


@blueprint.get("/item/<id>")
def item(id: str) -> str:
    # First, so that a change between the two calls counts as one that the user has not seen.
    standing = call(editing.standing, id) if is_memory_id(id) else None
    shown, draft = call(lookup.show, id=id), kept.get(request.args.get("draft", "")) or {}
    return render_template("item.html", item=shown, draft=draft, projects=call(list_projects), standing=standing)


@blueprint.post("/item/<id>/<any(edit, move, pin, supersede, retire):action>")
def save(id: str, action: str) -> Response:
    """Save all that was changed in the form, whichever of its buttons was pressed."""
    typed = {name: request.form[name] for name in _FIELDS if name in request.form}
    typed = {name: value for name, value in typed.items() if value != request.form.get(f"was_{name}")}
    changes: dict[str, Any] = dict(typed)
    if "place" in changes:
        changes["scope"], changes["project"] = _place(changes.pop("place"))
    if action == "pin":
        changes["pinned"] = "pinned" in request.form
    operation = editing.supersede if action == "supersede" else editing.edit
    result = call(operation, id, cast(Changes, changes), request.form.get("seen", type=int))
    if result["overtaken"]:
        problem = f"Nothing was saved, because the {_listed(result['overtaken'])} changed after you opened this page."
        advice = "The form has your version, and the history has the other. Send it again to overwrite that."
        return _show(id, problem, advice, is_bad=True, draft=kept.put(typed))
    if action == "retire":
        call(editing.retire, id)
    return _show(result["id"], *_account(action, id, result, changes), _CLEANED if result["cleaned"] else None)


@blueprint.post("/item/<id>/restore")
def restore(id: str) -> Response:
    replaced = call(editing.restore, id, keep_successor="both" in request.form)
    return _show(id, "This memory is current again.", replaced and f"It supersedes {_quoted(replaced)}")


def _account(action: str, id: str, result: Edited, changes: dict[str, Any]) -> list[str]:
    """Say what was done, and nothing that was not."""
    if result["id"] != id:
        return ["This is the current memory now. The old one is kept as history."]
    others = [name for name in result["changed"] if name != "pinned"]
    said = [f"Saved the {_listed(others)}."] if others else []
    if "pinned" in result["changed"]:
        said.append("Pinned." if changes["pinned"] else "Unpinned.")
    if action == "retire":
        said.append("Retired: it is no longer recalled, and is kept as history.")
    if action == "supersede":
        said.append("The wording is the same, so nothing was superseded.")
    return said or ["Nothing was changed."]


def _listed(fields: Sequence[str]) -> str:
    *others, last = dict.fromkeys(_NAMES.get(name, name) for name in fields)
    return f"{', '.join(others)} and {last}" if others else last


def _quoted(memory: Item) -> str:
    return f"“{shortened(memory['text'], 200)}”"


def _place(value: str) -> tuple[str, str]:
    scope, _, project = value.partition(":")
    return scope, project


def _show(id: str, *sentences: str | None, **arguments: Any) -> Response:
    return go_to(".item", *sentences, id=id, **arguments, **filters_of("memories"))
