"""Match projects against the user's exclusions. Each is a folder, with all below it, or a git remote or its start."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from memshare import files
from memshare.projects import remotes
from memshare.projects.projects import Project


def cover(exclusions: Sequence[str], project: Project, inherited: Iterable[str] = ()) -> bool:
    """Tell whether any exclusion covers the project, under its own ids or those that it inherits."""
    ids = [*project.ids, *inherited]
    paths = [project.root, project.folder, *(Path(id) for id in ids[1:] if id.startswith("/"))]
    for exclusion in exclusions:
        if exclusion.startswith(("/", "~")):
            folder = files.real(os.path.expanduser(exclusion))
            if any(_is_inside(path, folder) for path in paths):
                return True
        else:
            spelt = remotes.spelling(exclusion)
            prefixes = f"{spelt}/", f"{remotes.name(spelt)}/"
            if any(f"{each}/".startswith(prefixes) for id in ids for each in (id, remotes.name(id))):
                return True
    return False


def _is_inside(path: Path, folder: Path) -> bool:
    """Is the path in the folder? Letter case and Unicode form count only where they tell two real folders apart."""
    start = Path(*path.parts[: len(folder.parts)])
    if len({unicodedata.normalize("NFD", str(each)).casefold() for each in (start, folder)}) > 1:
        return False
    return not (os.path.exists(start) and os.path.exists(folder)) or start.samefile(folder)
