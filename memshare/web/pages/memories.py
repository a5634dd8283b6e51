from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug import Response

from memshare.server import wire
from memshare.web.pages import call, chosen, window

blueprint = Blueprint("memories", __name__)


@blueprint.get("/")
def index() -> str:
    page = window(50)
    found = call("browse", **chosen("query", "project", "scope", "type", "status", "agent"), **page)
    return render_template("memories.html", projects=call("projects"), **found, **page)


@blueprint.get("/item/<id>")
def item(id: str) -> str:
    return render_template("item.html", item=call("show", id=id), projects=call("projects"))


@blueprint.post("/item/<id>/edit")
def edit(id: str) -> Response:
    return _show(call("edit", id=id, text=request.form["text"])["id"], "saved")


@blueprint.post("/item/<id>/supersede")
def supersede(id: str) -> Response:
    folder = wire.BY_ID + (call("show", id=id)["project"] or "")
    new = call("remember", text=request.form["text"], folder=folder, replaces=id)
    return _show(new["id"], "superseded" if new["supersedes"] else "same")


@blueprint.post("/item/<id>/move")
def move(id: str) -> Response:
    scope, _, project = request.form["place"].partition(":")
    return _show(call("move", id=id, scope=scope, project=project, type=request.form["type"])["id"], "moved")


@blueprint.post("/item/<id>/pin")
def pin(id: str) -> Response:
    return _show(call("pin", id=id, pinned="pinned" in request.form)["id"], None)


@blueprint.post("/item/<id>/restore")
def restore(id: str) -> Response:
    return _show(call("restore", id=id)["id"], "restored")


def _show(id: str, done: str | None) -> Response:
    return redirect(url_for(".item", id=id, done=done), 303)
