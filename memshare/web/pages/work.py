from flask import Blueprint, render_template, request

from memshare.hosts.registry import OWN_PROJECTS
from memshare.server.api.browsing import work
from memshare.server.api.browsing.projects import list_projects
from memshare.server.api.views import Json
from memshare.web.pages import call, chosen, window

blueprint = Blueprint("work", __name__)


@blueprint.get("/work")
def index() -> str:
    page = window(7)
    found = call(work.work_by_day, **chosen("project", "branch", "agent"), **page)
    return render_template("work_days.html", projects=_projects(), **found, **page)


@blueprint.get("/work/branches")
def branches() -> str:
    page, projects = window(15), _projects()
    found = call(work.work_by_branch, project := _one_of(projects), **page)
    return render_template("work_branches.html", projects=projects, project=project, **found, **page)


@blueprint.get("/work/commands")
def commands() -> str:
    projects = _projects()
    found = call(work.list_commands, project := _one_of(projects), **chosen("query"))
    return render_template("work_commands.html", projects=projects, project=project, **found, **window(30))


def _projects() -> list[Json]:
    return [project for project in call(list_projects) if project["id"] not in OWN_PROJECTS]


def _one_of(projects: list[Json]) -> str:
    """Return the chosen project, or else the last active. Branches and commands mean nothing across projects."""
    return request.args.get("project") or (projects[0]["id"] if projects else "")
