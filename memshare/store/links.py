"""The other projects that a project may recall from. These are this machine's own, and are not synced."""

from collections.abc import Sequence

from memshare.store.database import Database
from memshare.store.sqlite import LIST, as_list

ALL = "*"  # In place of a project's id: every project.


def add(database: Database, one: str, other: str) -> None:
    """Let two projects recall from each other."""
    database.insert("project_links", [{"project": one, "other": other}, {"project": other, "other": one}], "IGNORE")


def remove(database: Database, ids: Sequence[str], other_ids: Sequence[str]) -> bool:
    """End the link and the visits between two projects, each given by all its ids. Return whether there were any."""
    between = f"project IN {LIST} AND other IN {LIST}"
    deleted = [
        database.run(f"DELETE FROM {table} WHERE {between} RETURNING 1", as_list(one), as_list(other))
        for table in ("project_links", "project_visits")
        for one, other in ((ids, other_ids), (other_ids, ids))
    ]
    return any(deleted)


def set_linked_to_all(database: Database, project: str, is_linked: bool) -> None:
    if is_linked == (ALL in of_projects(database, [project])):
        return  # Write nothing, since this is called at every start, even with a full disk.
    if is_linked:
        add(database, project, ALL)
    else:
        remove(database, [project], [ALL])


def of_projects(database: Database, ids: Sequence[str]) -> list[str]:
    """Return what is linked to a project with these ids. That includes the projects that are linked to all."""
    select = f"SELECT DISTINCT other FROM project_links WHERE project IN {LIST} ORDER BY other"
    return [other for other in database.column(select, as_list([*ids, ALL])) if other not in ids]


def add_visit(database: Database, project: str, repository: str, moment: float) -> None:
    """Record that a session of the project worked in a repository below its folder at this time."""
    insert = "INSERT INTO project_visits (project, other, until) VALUES (?, ?, ?)"
    database.run(f"{insert} ON CONFLICT DO UPDATE SET until = max(until, excluded.until)", project, repository, moment)


def visited(database: Database, ids: Sequence[str]) -> dict[str, float]:
    """Return the repositories in which sessions of these projects have worked, each with the last time that one did."""
    select = f"SELECT other, max(until) FROM project_visits WHERE project IN {LIST} GROUP BY other"
    return dict(database.run(select, as_list(ids)))
