from flask import Blueprint, render_template

from memshare.server.api.browsing import sessions
from memshare.web.pages import call, chosen, projects, window

blueprint = Blueprint("sessions", __name__)


@blueprint.get("/sessions")
def index() -> str:
    page = window(40)
    found = call(sessions.list_sessions, **chosen("query", "project", "agent"), **page)
    return render_template("sessions.html", projects=projects(), **found, **page)


@blueprint.get("/sessions/<path:id>")
def conversation(id: str) -> str:
    page = window(50)
    found = call(sessions.conversation, id=id, **chosen("at", "message"), **page)
    return render_template("session.html", conversation=found, limit=page["limit"])
