"""Read a project's past commits into the index, and keep them in step with its repository."""

import re
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from memshare.index.catalog import COMMIT, Catalog, Passage
from memshare.privacy.clean import clean
from memshare.store.ids import make_id
from memshare.text.terms import terms
from memshare.work import git

MOST_COMMITS = 20_000
_BATCH = 250
_MESSAGE = "commit:"  # With its hash, a commit's message id.
_LONGEST_MESSAGE = 4000
_MOST_FILES = 100  # A commit with more is an import or a reformatting, and explains none of them.
_MOST_FILES_READ, _MOST_PATCH_BYTES, _MOST_SYMBOLS = 12, 8 << 20, 24
_TRAILER = re.compile(r"^(?:[\w-]+-by|Change-Id|Cc|git-svn-id): .*\n?", re.IGNORECASE | re.MULTILINE)
# The function that git names for a hunk, or one whose definition changed.
_SYMBOL = re.compile(
    r"^(?:@@ [^@]*@@ (?:[^\n(]*?(\w+) ?\(|.*?\b(?:class|struct|impl|interface|module) (\w+))"
    r"|[+-]\s*(?:[a-z]+ ){0,3}(?:def|class|fn|func|function|struct|interface) (?:\([^)]*\) )?(\w+))"
)


class _Commit(NamedTuple):
    hash: str
    time: float
    author: str
    message: str
    files: dict[str, bool]  # Whether each was deleted.


def hash_of(row: Passage) -> str:
    return row.message.removeprefix(_MESSAGE)


def tips(roots: Iterable[Path]) -> dict[Path, frozenset[str]]:
    """Return the last commits of each clone's branches. While these stay the same, there is nothing new to read."""
    return {root: frozenset(git.Repository(root).tips) for root in roots if git.is_repository(root)}


def follow(
    catalog: Catalog, project: str, clones: dict[Path, frozenset[str]], is_forgotten: Callable[[Passage], bool]
) -> Iterator[int]:
    """Make the catalog hold the newest commits of these clones, in steps. Yield how many are still to be read."""
    wanted: dict[str, Path] = {}
    for root, last in clones.items():
        listed = git.run(
            root, "rev-list", "--no-merges", f"--max-count={MOST_COMMITS}", "--stdin", text="\n".join(last)
        )
        wanted |= dict.fromkeys(listed.split(), root)
    known = catalog.commits.hashes(project)
    remove(catalog, project, known - wanted.keys())

    missing = defaultdict(list)
    for hash in (hash for hash in wanted if hash not in known):
        missing[wanted[hash]].append(hash)
    left = sum(map(len, missing.values()))
    for root, hashes in missing.items():
        for at in range(0, len(hashes), _BATCH):
            yield left - at
            _add(catalog, project, root, hashes[at : at + _BATCH], is_forgotten)
        left -= len(hashes)


def remove(catalog: Catalog, project: str, hashes: Iterable[str]) -> None:
    hashes = list(hashes)
    with catalog.transaction():
        catalog.remove(catalog.by_ids(make_id("g", project, hash) for hash in hashes))
        catalog.commits.remove(project, hashes)


def _add(
    catalog: Catalog, project: str, root: Path, hashes: Sequence[str], is_forgotten: Callable[[Passage], bool]
) -> None:
    commits = list(_read(root, hashes))
    symbols = _symbols(root, [commit.hash for commit in commits if 0 < len(commit.files) <= _MOST_FILES_READ])
    with catalog.transaction():
        for commit in commits:
            files = commit.files if len(commit.files) <= _MOST_FILES else {}
            # What it touched is searched with its message. Forgetting reads the heading too.
            touched = clean(" ".join([*list(files)[:_MOST_FILES_READ], *symbols[commit.hash]]))
            text, author = clean(_TRAILER.sub("", commit.message))[:_LONGEST_MESSAGE], clean(commit.author)
            id, message = make_id("g", project, commit.hash), _MESSAGE + commit.hash
            keywords = " ".join([*terms(text), *dict.fromkeys(terms(touched))])
            row = Passage(0, id, COMMIT, project, message, message, author, commit.time, text, keywords)
            row = row._replace(heading=touched, is_final=True)
            is_kept = bool(text) and not is_forgotten(row)
            catalog.add([row] if is_kept else [])
            catalog.commits.add(project, commit.hash, commit.time, files if is_kept else {})


def _read(root: Path, hashes: Sequence[str]) -> Iterator[_Commit]:
    form = "--format=%x00%H%n%at%n%an%n%B%x00"
    output = git.run(root, "log", "--no-walk", "--stdin", "--name-status", "--no-renames", form, text="\n".join(hashes))
    fields = output.split("\0")[1:]
    for header, listed in zip(fields[::2], fields[1::2], strict=False):
        hash, moment, author, message = header.split("\n", 3)
        changes = (line.split("\t", 1) for line in listed.split("\n") if "\t" in line)
        files = {path: status == "D" for status, path in changes}
        yield _Commit(hash, float(moment or 0), author, message[: 4 * _LONGEST_MESSAGE], files)


def _symbols(root: Path, hashes: Sequence[str]) -> dict[str, list[str]]:
    """Return the functions and classes that each commit changed. The patches are streamed, and nothing else is kept."""
    found: dict[str, list[str]] = defaultdict(list)
    if not hashes:
        return found
    command = git.command(root, "log", "--no-walk", "--format=commit %H", *git.PATCH, *hashes, "--")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=git.environment()) as log:
        hash, size = "", 0
        while size < _MOST_PATCH_BYTES and log.stdout and (line := log.stdout.readline()):
            size, text = size + len(line), line[:200].decode(errors="replace")
            if text.startswith("commit "):
                hash = text.split()[1]
            elif (match := _SYMBOL.match(text)) and len(found[hash]) < _MOST_SYMBOLS:
                name = match[match.lastindex or 0]
                found[hash] += [name] * (name not in found[hash])
        log.kill()
    return found
