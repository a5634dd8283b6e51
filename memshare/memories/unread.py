"""Find the edited files that have changed or could not be read. Commands and prompts call this often."""

import os
from contextlib import suppress

from memshare import files
from memshare.home import Home
from memshare.store import markdown_files, teams
from memshare.store.database import Database


def versions(home: Home) -> dict[str, str]:
    """Return the version of each file in memories/, by name."""
    names = ["core.md", "user.md"]
    with suppress(OSError):
        names += [f"project/{name}" for name in os.listdir(home.memories / "project") if name[-3:] == ".md"]
    folder = str(home.memories)
    found = {name: files.version(f"{folder}/{name}") for name in names if "/." not in name and files.is_utf8(name)}
    # A link to a drive that is not mounted counts as a file that cannot be read, so nothing is written through it.
    return {name: str(version) for name, version in found.items() if version or os.path.lexists(f"{folder}/{name}")}


def problems(home: Home, database: Database) -> list[str]:
    """Return what is wrong with the user's own files and with their teams' files."""
    own = [f"{home.memories / file.name} {file.problem}" for file in markdown_files.select(database) if file.problem]
    return own + [team.problem for team in teams.select(database) if team.problem]
