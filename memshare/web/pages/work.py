from flask import Blueprint, render_template

from memshare.server.api.browsing import work
from memshare.web.pages import call, chosen, one_of, projects, window

blueprint = Blueprint("work", __name__)


@blueprint.get("/work")
def index() -> str:
    page = window(7)
    found = call(work.work_by_day, **chosen("project", "branch", "agent"), **page)
    return render_template("work_days.html", projects=projects(), **found, **page)


@blueprint.get("/work/branches")
def branches() -> str:
    page, project = window(15), one_of(listed := projects())
    found = call(work.work_by_branch, project, **page)
    return render_template("work_branches.html", projects=listed, project=project, **found, **page)


@blueprint.get("/work/commands")
def commands() -> str:
    project = one_of(listed := projects())
    found = call(work.list_commands, project, **chosen("query"))
    return render_template("work_commands.html", projects=listed, project=project, **found, **window(30))
