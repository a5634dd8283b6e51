from collections.abc import Sequence
from typing import Any, cast

from flask import Blueprint, render_template, request
from werkzeug import Response

from memshare.display import shortened
from memshare.errors import MemshareError
from memshare.server.api import editing
from memshare.server.api.browsing.items import item_page
from memshare.server.api.browsing.memories import browse
from memshare.server.api.editing import Changes, Decision, Edited
from memshare.server.api.views import Item
from memshare.store.memories import TRIGGERS
from memshare.web.pages import call, chosen, filters_of, go_to, projects, window

blueprint = Blueprint("memories", __name__)

_FIELDS = ("text", "place", "type", *TRIGGERS)
_NAMES = {"text": "wording", "project": "scope", "pinned": "pin", **dict.fromkeys(TRIGGERS, "triggers")}
_CLEANED = "Part of what you typed was not stored: what follows <private> is left out, and secrets are masked."


@blueprint.get("/")
def index() -> str:
    page = window(50)
    filters = chosen("scope", "type", "status", "agent")
    found = call(browse, **chosen("query", "project"), filters=filters, **page)
    return render_template("memories.html", projects=projects(), **found, **page)


@blueprint.get("/new")
def new() -> str:
    return render_template("new.html", projects=projects())


@blueprint.post("/new")
def add() -> Response:
    typed = {"text": request.form["text"], "place": request.form["place"]} | _typed()
    typed |= {"pinned": True} if "pinned" in request.form else {}
    try:
        added = call(editing.add_memory, _changes(typed), decision := _decision())
    except MemshareError as error:
        return go_to(".new", str(error), is_bad=True, draft=typed, **filters_of("memories"))
    if not added["id"]:
        question = "Nothing was stored yet, because this would take the place of what is listed below."
        return go_to(".new", question, draft=typed | {"rivals": added["rivals"]}, **filters_of("memories"))
    done = "Remembered." if added["is_new"] else "That was known already, so no second memory was added."
    return _show(added["id"], done, *_superseded(added["rivals"], decision), _CLEANED if added["was_cleaned"] else None)


@blueprint.get("/item/<id>")
def item(id: str) -> str | Response:
    shown = call(item_page, id)
    if shown["kind"] == "session":
        return go_to("sessions.conversation", id=shown["id"])
    return render_template("item.html", item=shown, projects=projects())


@blueprint.post("/item/<id>/<any(save, supersede, retire):action>")
def save(id: str, action: editing.Action) -> Response:
    """Save all that was changed in the form, whichever of its buttons was pressed."""
    typed = _typed()
    pin = {"pinned": request.form["pinned"] == "yes"} if "pinned" in request.form else {}
    try:
        result = call(editing.edit, id, _changes(typed | pin), request.form.get("seen", type=int), action)
    except MemshareError as error:
        return _show(id, str(error), is_bad=True, draft=typed)
    if result["overtaken"]:
        problem = f"Nothing was done, because the {_listed(result['overtaken'])} changed after you opened this page."
        advice = "The history has that change, and the form has yours. If you still want to, press the button again."
        return _show(id, problem, advice, is_bad=True, draft=typed)
    return _show(result["id"], *_account(action, result, pin), _CLEANED if result["was_cleaned"] else None)


@blueprint.post("/item/<id>/restore")
def restore(id: str) -> Response:
    try:
        rivals = call(editing.restore, id, decision := _decision())
    except MemshareError as error:
        return _show(id, str(error), is_bad=True)
    return _show(id, "This memory is current again.", *_superseded(rivals, decision))


def _typed() -> dict[str, Any]:
    """Return the fields that the user has changed. See `fields` in memory_parts.html for their names."""
    sent = {name.partition("@")[0]: value for name, value in request.form.items()}
    return {name: sent[name] for name in _FIELDS if name in sent and sent[name] != sent.get(f"was_{name}", "")}


def _changes(typed: dict[str, Any]) -> Changes:
    changes = dict(typed)
    if "place" in changes:
        changes["scope"], _, changes["project"] = changes.pop("place").partition(":")
    return cast(Changes, changes)


def _decision() -> Decision:
    return {"shown": request.form.getlist("rival"), "keep_them": "both" in request.form}


def _account(action: editing.Action, result: Edited, pin: dict[str, bool]) -> list[str]:
    """Say what was done, and nothing that was not."""
    if action == "supersede" and "text" in result["changed"]:
        return ["This is the current memory now. The old one is kept as history."]
    others = [name for name in result["changed"] if name != "pinned"]
    said = [f"Saved the {_listed(others)}."] if others else []
    if "pinned" in result["changed"]:
        said.append("Pinned." if pin["pinned"] else "Unpinned.")
    if action == "retire":
        said.append("Retired: it is no longer recalled, and is kept as history.")
    if action == "supersede":
        said.append("The wording is the same, so nothing was superseded.")
    return said or ["Nothing was changed."]


def _superseded(rivals: Sequence[Item], decision: Decision) -> list[str]:
    return [f"It supersedes “{shortened(rival['text'], 200)}”" for rival in rivals if not decision["keep_them"]]


def _listed(fields: Sequence[str]) -> str:
    *others, last = dict.fromkeys(_NAMES.get(name, name) for name in fields)
    return f"{', '.join(others)} and {last}" if others else last


def _show(id: str, *sentences: str | None, **arguments: Any) -> Response:
    return go_to(".item", *sentences, id=id, **arguments, **filters_of("memories"))
