from flask import Blueprint, render_template, request

from memshare.server.api.browsing.memories import topic_page
from memshare.web.pages import call, one_of, projects

blueprint = Blueprint("topics", __name__)


@blueprint.get("/about")
def index() -> str:
    query, project = request.args.get("query", "").strip(), one_of(listed := projects())
    about = call(topic_page, query, project) if query else None
    return render_template("topic.html", projects=listed, project=project, about=about)
