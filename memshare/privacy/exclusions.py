"""Match projects against the user's exclusions. Each is a folder, with all below it, or a git remote or its start."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from memshare import files
from memshare.projects import remotes
from memshare.projects.projects import Project


def cover(exclusions: Sequence[str], project: Project, inherited: Iterable[str] = ()) -> bool:
    """Tell whether any exclusion covers the project, under its own ids or those that it inherits."""
    ids = [*project.ids, *inherited]
    paths = [project.root, project.folder, *(Path(id) for id in ids[1:] if id.startswith("/"))]
    return any(_covers_remote(each, ids) or any(_covers(each, path) for path in paths) for each in exclusions)


def _covers_remote(exclusion: str, ids: Sequence[str]) -> bool:
    if exclusion.startswith(("/", "~", ".")):
        return False
    spelt = remotes.spelling(exclusion).rstrip("/*")
    prefixes = f"{spelt}/", f"{remotes.name(spelt)}/"
    return any(f"{each}/".startswith(prefixes) for id in ids for each in (id, remotes.name(id)))


def _covers(exclusion: str, path: Path) -> bool:
    """Is the path in the excluded folder? A relative one has nothing to start from, and so matches anywhere."""
    typed = os.path.expanduser(os.path.expandvars(exclusion.removeprefix("file://").replace("\0", "")))
    names = [name for name in Path(typed).parts if name not in ("..", "**")]
    while names and names[-1] == "*":
        names.pop()
    if not path.is_absolute():  # The project belongs to no folder.
        return False
    if not os.path.isabs(typed):
        return any(_match(path.parts[start:], names) for start in range(len(path.parts)))
    if "*" in typed or "?" in typed:
        return _match(path.parts, files.real(Path(*names)).parts)
    folder = files.real(typed)
    start = Path(*path.parts[: len(folder.parts)])
    # Letter case and Unicode form count only where they tell two real folders apart.
    are_real = os.path.exists(start) and os.path.exists(folder)
    return _folded(str(start)) == _folded(str(folder)) and (not are_real or start.samefile(folder))


def _match(names: Sequence[str], patterns: Sequence[str]) -> bool:
    """Tell whether the names start with the patterns, in which only * and ? are special."""
    pairs = zip(map(_folded, names), (_folded(each).replace("[", "[[]") for each in patterns), strict=False)
    return len(names) >= len(patterns) and all(fnmatchcase(name, pattern) for name, pattern in pairs)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFD", text).casefold()
