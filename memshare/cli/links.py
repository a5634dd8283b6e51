import math
import os

import click

from memshare.capture.session_files import iso_time
from memshare.cli.options import json_option
from memshare.cli.output import say_result
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.projects import projects, remotes
from memshare.projects.projects import Project
from memshare.store import aliases, links
from memshare.store.database import Database


@click.command()
@click.argument("path", required=False)
@json_option
def link(path: str | None, as_json: bool) -> None:
    """Let this project and another recall from each other.

    PATH is the other project's folder, as in `memshare link ../library`, or its git remote. With no PATH, list the
    projects that this one recalls from.
    """
    database = Database(Home.from_environment())
    here = projects.resolve(database, ".")
    if path is None:
        listed = _recalled_from(database, here)
        lines = [id if until is None else f"{id}, up to {until[:10]}" for id, until in listed.items()]
        text = "\n  ".join([f"{here.id} recalls from{':' if lines else ' no other project.'}", *lines])
        say_result([{"project": id, "until": until} for id, until in listed.items()], text, as_json)
        return
    other = _other_project(database, here, path)
    links.add(database, here.id, other.id)
    text = f"Linked {here.id} and {other.id}. Each now recalls from the other."
    say_result({"project": here.id, "other": other.id}, text, as_json)


@click.command()
@click.argument("path")
@json_option
def unlink(path: str, as_json: bool) -> None:
    """Keep this project and a linked one apart again.

    PATH is the other project's folder or its git remote. Nothing is erased.
    """
    database = Database(Home.from_environment())
    here = projects.resolve(database, ".")
    other = _other_project(database, here, path)
    if not links.remove(database, here.ids, other.ids):
        raise MemshareError(f"{here.id} and {other.id} are not linked. `memshare link` lists the links.")
    say_result({"project": here.id, "other": other.id}, f"Unlinked {here.id} and {other.id}.", as_json)


def _recalled_from(database: Database, project: Project) -> dict[str, str | None]:
    """Return the other projects in view, each with the time at which the view ends, if it does."""
    ends = {projects.named(database, id).id: until for id, until in projects.in_view(database, project).items()}
    return {
        id: None if until == math.inf else iso_time(until)
        for id, until in sorted(ends.items())
        if id not in project.ids
    }


def _other_project(database: Database, here: Project, path: str) -> Project:
    """Return the project of a folder, which may be gone, or of a remote that memshare has seen."""
    folder = os.path.expanduser(path)
    known = {*aliases.stored_ids(database), *links.of_projects(database, here.ids)}
    if os.path.isdir(folder):
        other = projects.resolve(database, folder)
    elif ids := [id for id in (remotes.name(remotes.spelling(path)), str(projects.real_path(folder))) if id in known]:
        other = projects.named(database, ids[0])
    else:
        raise MemshareError(f"{path} is neither a folder nor the git remote of a project that memshare knows.")
    if other.id in here.ids:
        raise MemshareError(f"{path} belongs to this project, {here.id}. Give another project's folder.")
    return other
