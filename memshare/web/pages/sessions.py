from flask import Blueprint, render_template

from memshare.web.pages import call, chosen, window

blueprint = Blueprint("sessions", __name__)


@blueprint.get("/sessions")
def index() -> str:
    page = window(40)
    found = call("timeline", **chosen("project", "agent"), **page)
    return render_template("sessions.html", projects=call("projects"), **found, **page)


@blueprint.get("/sessions/<path:id>")
def conversation(id: str) -> str:
    page = window(100)
    return render_template("session.html", conversation=call("conversation", id=id, **page), **page)
