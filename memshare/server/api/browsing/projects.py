"""The projects that the viewer offers."""

from memshare.client import operation
from memshare.projects import projects
from memshare.recall.render import project_name
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.store import recall_log, sessions, summaries


@operation
def list_projects(context: Context) -> list[Json]:
    """Return the projects of which anything is stored, the most recently active first."""
    database = context.state.database
    summarised = (summary.project for summary in summaries.select(database))
    stored = {*context.all_projects(), *recall_log.projects(database), *summarised} - {""}
    # A session's row outlives a forget, so it only gives the order.
    grown = {row.project: row.grown for row in sorted(sessions.select(database), key=lambda row: row.grown)}
    in_order = sorted(stored, key=lambda id: (-grown.get(id, 0), id))
    ids = dict.fromkeys(projects.named(database, id).id for id in in_order)
    names = [project_name(id) for id in ids]
    return [{"id": id, "name": name if names.count(name) == 1 else id} for id, name in zip(ids, names, strict=True)]
