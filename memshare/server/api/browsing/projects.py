"""The projects that the viewer offers."""

from memshare.client import operation
from memshare.projects import projects
from memshare.recall.render import project_name
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.store import recall_log, sessions, summaries


@operation
def list_projects(context: Context, folder: str) -> list[Json]:
    """Return the folder's project, and those of which anything is stored.

    The folder's is first, or last if it has nothing yet. The others are in the order of their last activity.
    """
    database, here = context.state.database, context.project(folder)
    summarised = (summary.project for summary in summaries.select(database))
    found = {*context.all_projects(), *recall_log.projects(database), *summarised} - {""}
    # A session's row outlives a forget, so it only gives the order.
    grown = {row.project: row.grown for row in sorted(sessions.select(database), key=lambda row: row.grown)}
    in_order = sorted(found, key=lambda id: (id not in here.ids, -grown.get(id, 0), id))
    stored = [projects.named(database, id).id for id in in_order]
    current = [] if projects.is_home(here.folder) or context.policy.excludes(here) else [here.id]
    names = {id: project_name(id) for id in (*stored, *current)}
    taken = list(names.values())
    return [
        {
            "id": id,
            "name": name if taken.count(name) == 1 else id,
            "is_current": id in current,
            "is_stored": id in stored,
        }
        for id, name in names.items()
    ]
