from flask import Blueprint, render_template, request
from werkzeug import Response

from memshare.server.api.browsing import recalls
from memshare.server.api.views import Json
from memshare.web import kept
from memshare.web.pages import call, chosen, filters_of, go_to, projects, require_unpaused, window

blueprint = Blueprint("recalls", __name__)

_NUMBER = "<int(max=1000000000000):number>"


@blueprint.get("/recalls")
def index() -> str:
    page = window(20)
    found = call(recalls.list_recalls, **chosen("query", "project", "agent", "outcome"), **page)
    return render_template("recalls.html", projects=projects(), **found, **page)


@blueprint.post("/recalls/try")
def try_prompt() -> Response:
    """Take a prompt to try. This is a POST only to keep the prompt out of the browser's history."""
    key = kept.put({"prompt": request.form["text"], "project": request.form.get("project", "")})
    return go_to(".trial", key=key, **filters_of("recalls"))


@blueprint.get("/recalls/try/<key>")
def trial(key: str) -> str:
    asked = kept.get(key)
    return _trial_page(asked and call(recalls.try_prompt, **asked))


@blueprint.get(f"/recalls/{_NUMBER}/try")
def try_again(number: int) -> str:
    return _trial_page(call(recalls.try_again, number))


@blueprint.get(f"/recalls/{_NUMBER}/session")
def session(number: int) -> Response:
    id, message = call(recalls.where_asked, number)
    return go_to("sessions.conversation", id=id, message=message, _anchor=message and "found")


@blueprint.post(f"/recalls/{_NUMBER}/mark")
def mark(number: int) -> Response:
    require_unpaused()
    ids = [id for name in ("unhelpful", "helpful") for value in request.form.getlist(name) for id in value.split()]
    call(recalls.mark_unhelpful, recall=number, ids=ids, is_unhelpful="unhelpful" in request.form)
    return go_to(".index", **filters_of("recalls"), start=window(0)["start"] or None, _anchor=f"recall-{number}")


def _trial_page(trial: Json | None) -> str:
    return render_template("trial.html", projects=projects(), trial=trial)
