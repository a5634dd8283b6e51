"""Read a project's past commits into the index, and keep them in step with its repository."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from memshare.index.catalog import COMMIT, Catalog, Passage
from memshare.index.commits import hash_of, message_of
from memshare.privacy.clean import clean
from memshare.privacy.forgotten import BEFORE_ANY_FORGET
from memshare.store.ids import make_id
from memshare.text.terms import terms
from memshare.work import git, symbols

MOST_COMMITS = 20_000
_BATCH = 100
_SECONDS = 30
_LONGEST_MESSAGE = 4000
_MOST_FILES = 100  # A commit with more is an import or a reformatting, and explains none of them.
_MOST_FILES_READ = 30
# Such as "Signed-off-by: ...". A subject can have the same shape, and stays.
_TRAILER = re.compile(r"\n(?:(?:[A-Z]\w*(?:-\w+)+|\w+-by|Cc|git-svn-id): |\W{0,3}Generated with \[).*")

KeptOut = Callable[[Passage, Iterable[str]], bool]  # Judges a commit by its row and its files.


class _Commit(NamedTuple):
    hash: str
    time: float
    author: str
    message: str
    files: dict[str, bool]  # Whether each was deleted.


def subject(row: Passage) -> str:
    return row.text.partition("\n")[0]


def rows(catalog: Catalog, project: str, hashes: Sequence[str]) -> list[Passage]:
    """Return the rows of those commits that are in the index, in the same order."""
    found = {hash_of(row.message): row for row in catalog.by_ids(make_id("g", project, hash) for hash in hashes)}
    return [found[hash] for hash in hashes if hash in found]


def follow(catalog: Catalog, project: str, roots: Sequence[Path], is_kept_out: KeptOut) -> Iterator[int]:
    """Make the catalog hold the newest commits of these clones, in steps. Yield how many are still to be read."""
    while clones := {root: tips for root in roots if git.is_repository(root) and (tips := git.Repository(root).tips)}:
        digest = make_id("", *sorted(set().union(*clones.values())))
        if digest == catalog.commits.tips().get(project) or not (wanted := _listed(clones)):
            return
        catalog.commits.set_tips(project, "")
        known = catalog.commits.hashes(project)
        _remove(catalog, project, known - wanted.keys())

        missing = defaultdict(list)
        for hash in (hash for hash in wanted if hash not in known):
            missing[wanted[hash]].append(hash)
        left = sum(map(len, missing.values()))
        for root, hashes in missing.items():
            for at in range(0, len(hashes), _BATCH):
                _add(catalog, project, root, batch := hashes[at : at + _BATCH], is_kept_out)
                yield (left := left - len(batch))
        catalog.commits.set_tips(project, digest)
        yield 0  # Commits may have gone, even if none came.


def drop(catalog: Catalog, project: str) -> None:
    """Remove all of a project's commits from the index, and from its files at the next refresh."""
    with catalog.transaction():
        _remove(catalog, project, catalog.commits.hashes(project))
        catalog.commits.set_tips(project, None)
        catalog.start_generation()


def leave_out(catalog: Catalog, project: str, is_excluded: Callable[[str], bool]) -> None:
    """Remove the commits that changed an excluded file, for good."""
    if hashes := list({hash for hash, path in catalog.commits.all_files(project) if is_excluded(path)}):
        with catalog.transaction():
            catalog.remove(rows(catalog, project, hashes))
            catalog.commits.remove(project, hashes, stay_read=True)
            catalog.start_generation()


def _listed(clones: dict[Path, set[str]]) -> dict[str, Path]:
    """Return the newest commits, each with a clone that has it."""
    listing = "rev-list", "--no-merges", f"--max-count={MOST_COMMITS}", "--stdin"
    lists = ((root, git.run(root, *listing, text="\n".join(tips), seconds=_SECONDS)) for root, tips in clones.items())
    return {hash: root for root, listed in lists for hash in listed.split()}


def _remove(catalog: Catalog, project: str, hashes: Iterable[str]) -> None:
    hashes = list(hashes)
    with catalog.transaction():
        catalog.remove(rows(catalog, project, hashes))
        catalog.commits.remove(project, hashes)


def _add(catalog: Catalog, project: str, root: Path, hashes: Sequence[str], is_kept_out: KeptOut) -> None:
    # A clone without trees cannot name the files.
    commits = list(_read(root, hashes, "--name-status")) or list(_read(root, hashes, "--no-patch"))
    changed = symbols.of_commits(root, [commit.hash for commit in commits if 0 < len(commit.files) <= _MOST_FILES_READ])
    made = [(commit, _row(project, commit, changed.get(commit.hash, []))) for commit in commits]
    with catalog.transaction():
        for commit, row in made:
            is_kept = bool(row.text) and not is_kept_out(row, commit.files)
            heading = row.heading if is_kept else ""
            files = {path: is_deleted for path, is_deleted in commit.files.items() if path in heading}
            names = [name for name in changed.get(commit.hash, ()) if name in heading]
            catalog.add([row] if is_kept else [])
            catalog.commits.add(project, commit.hash, commit.time, files, names)


def _row(project: str, commit: _Commit, names: Sequence[str]) -> Passage:
    """Make a commit's row. Its heading has all else that is kept of it, so that masking and forgetting cover that."""
    text, author = clean(_TRAILER.sub("", commit.message))[:_LONGEST_MESSAGE], clean(commit.author)
    touched = clean(" ".join([*names, *commit.files]))
    searched = dict.fromkeys(terms(touched)) if len(commit.files) <= _MOST_FILES_READ else ()
    id, message = make_id("g", project, commit.hash), message_of(commit.hash)
    row = Passage(0, id, COMMIT, project, message, message, author, commit.time, text, "")
    return row._replace(terms=" ".join([*terms(text), *searched]), heading=f"{touched} {author}", is_final=True)


def _read(root: Path, hashes: Sequence[str], detail: str) -> Iterator[_Commit]:
    log = "log", "--no-walk=unsorted", "--stdin", detail, "--no-renames", "-z", "--format=%H%n%at%n%an%n%B"
    fields = iter(git.run(root, *log, text="\n".join(hashes), seconds=_SECONDS).split("\0"))
    commits: list[_Commit] = []
    for field in filter(None, fields):
        if len(status := field.strip()) == 1:
            commits[-1].files[next(fields)] = status == "D"
        else:
            hash, at, author, message = field.split("\n", 3)
            # A wrong clock can give any date at all.
            moment = int(at) if at.isdecimal() and 0 < int(at) < time.time() + 86400 else BEFORE_ANY_FORGET
            commits.append(_Commit(hash, moment, author, message[: 4 * _LONGEST_MESSAGE], {}))
    return (commit if len(commit.files) <= _MOST_FILES else commit._replace(files={}) for commit in commits)
