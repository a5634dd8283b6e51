"""Keep the files in memories/ and memory.db in step, without ever writing over an edit."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO, NamedTuple

from memshare import files
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.memories import markdown_format
from memshare.memories.markdown_edits import Merge, Place
from memshare.memories.markdown_format import Bullet, Document
from memshare.memories.unread import versions
from memshare.privacy import fingerprints, ledger
from memshare.privacy.fingerprints import Finder
from memshare.projects import projects
from memshare.store import folders, markdown_files
from memshare.store.markdown_files import MarkdownFile
from memshare.store.memories import ARCHIVED, Memories, Memory

LARGEST_FILE = 16 << 20
_TITLES = {"core": "How to work with me", "user": "My habits, in all projects"}
_EMPTY = "is empty, so nothing was erased. Delete it to have it written again; `memshare forget` erases."
_DISPLACED_SECONDS = 3
_REST_FACTOR = 50  # During a run of changes, the time between two rewrites is this many times what one takes.


class _Displaced(NamedTuple):
    """A file that we replaced. Whoever had it open at that moment may still write to it."""

    name: str
    file: BinaryIO
    content: bytes
    time: float


class Markdown:
    """Reads the user's edits and rewrites the files. Use it from one thread only."""

    def __init__(self, home: Home, memories: Memories) -> None:
        self._home = home
        self._memories = memories
        self._database = memories.database
        self._written_revision = -1
        self._rests_until = 0.0
        self._displaced: list[_Displaced] = []
        self._current_id = cache(lambda project: project and projects.named(memories.database, project).id)
        # Caches, so that one change does not mean reading every memory and every file.
        self._copies: dict[str, Memory] = {}
        self._copied_revision = 0
        self._listed: dict[str, tuple[str, list[Memory]]] = {}  # By file, with the version that had them.

    def sync(self, may_lag: bool = False) -> None:
        """Read the edits, and rewrite the files. If more changes are to come, the rewrite may lag behind them."""
        self._current_id.cache_clear()
        self._read_displaced()
        on_disk, known = versions(self._home), markdown_files.versions(self._database)
        for name in known.keys() - on_disk.keys():
            markdown_files.mark_deleted(self._database, name)
        for name, version in on_disk.items():
            if version != known.get(name):
                self._read(name, version)
        started = time.monotonic()
        is_resting = may_lag and started < self._rests_until
        if on_disk != known or (self._memories.revision() != self._written_revision and not is_resting):
            self._write_all()
            self._rests_until = time.monotonic() + _REST_FACTOR * (time.monotonic() - started)

    def _read(self, name: str, version: str) -> None:
        place = self._place_of_file(name)
        problem = ""
        with self._database.transaction():
            try:
                if not place:
                    raise MemshareError("is named after no known project. Run `memshare remember` there to start one.")
                with (self._home.memories / name).open("rb") as file:
                    self._merge(place, _parse(file.read(LARGEST_FILE + 1)), is_displaced=False)
            except MemshareError as error:
                problem = str(error)
            except OSError as error:
                problem = f"cannot be read ({error.strerror}), so nothing was changed."
            markdown_files.save(self._database, MarkdownFile(name, place.project if place else "", version, problem))

    def _read_displaced(self) -> None:
        for number, old in enumerate(self._displaced):
            old.file.seek(0)
            if (content := old.file.read(LARGEST_FILE + 1)) != old.content and (place := self._place_of_file(old.name)):
                self._displaced[number] = old._replace(content=content)
                with suppress(MemshareError), self._database.transaction():
                    self._merge(place, _parse(content), is_displaced=True)
        while self._displaced and self._displaced[0].time < time.monotonic() - _DISPLACED_SECONDS:
            self._displaced.pop(0).file.close()

    def _merge(self, place: Place, document: Document, is_displaced: bool) -> None:
        forgotten = ledger.read(self._home.forgotten).forgotten
        Merge(self._memories, forgotten, place, self._place_of).apply(document, is_displaced)

    def _write_all(self) -> None:
        revision = self._memories.revision()
        by_place: dict[Place, list[Memory]] = defaultdict(list, {Place(scope, ""): [] for scope in _TITLES})
        for id in (changed := self._memories.changed_since(self._copied_revision)):
            self._copies.pop(id, None)
        self._copies |= {id: memory for id, memory in self._memories.get(changed).items() if not memory.is_mirror}
        self._copied_revision = revision
        alike: dict[tuple[str, str, str], list[Memory]] = defaultdict(list)
        for memory in self._copies.values():
            alike[memory.scope, memory.project, memory.status].append(memory)
        for memories in alike.values():
            if place := self._place_of(memories[0]):
                by_place[place] += memories
        names = {name: self._place_of_file(name) for name in markdown_files.versions(self._database)}
        named = set(names.values())
        names |= {self._name_of(place): place for place in by_place if place not in named}
        is_done = True
        for name, place in names.items():
            if place:
                is_done &= self._write(name, place, by_place[place], revision)
        self._written_revision = revision if is_done else -1

    def _write(self, name: str, place: Place, memories: list[Memory], revision: int) -> bool:
        """Bring one file up to date. Return False if it has an edit that must be read first."""
        path = self._home.memories / name
        _, _, version, problem = markdown_files.get(self._database, name)
        parsed_version, listed = self._listed.get(name, (None, []))
        if problem:
            return True
        if parsed_version == version and (listed == memories or _bullets(listed) == _bullets(memories)):
            self._listed[name] = version, memories
            return True
        try:
            old = path.open("rb") if version else None
        except FileNotFoundError:
            return False
        content = old.read(LARGEST_FILE + 1) if old else b""
        if old:
            self._displaced.append(_Displaced(name, old, content, time.monotonic()))
        before = content.decode(errors="replace")
        titles = [_TITLES[place.scope]] if place.scope in _TITLES else projects.named(self._database, place.project).ids
        # A file that has the right bullets is left alone, since its editor may be about to save it again.
        with suppress(MemshareError):
            if parsed_version != version and Counter(_parse(content).bullets) == _bullets(memories):
                self._displaced.pop().file.close()
                self._listed[name] = version, memories
                return True
        text = markdown_format.update(before, titles, memories, revision)
        written = files.replace(path, text.encode(), only_if=lambda: str(files.version(path) or "") == version)
        if written:
            markdown_files.save(self._database, MarkdownFile(name, place.project, str(written)))
            self._listed[name] = str(written), memories
        elif old:
            self._displaced.pop().file.close()
        return bool(written)

    def _place_of(self, memory: Memory) -> Place | None:
        if memory.status == ARCHIVED or memory.is_mirror:
            return None
        return Place(memory.scope, self._current_id(memory.project))

    def _place_of_file(self, name: str) -> Place | None:
        if not name.startswith("project/"):
            return Place(name.removesuffix(".md"), "")
        if project := markdown_files.get(self._database, name).project:
            return Place("project", self._current_id(project))
        candidates = {folder.project for folder in folders.select(self._database)}
        named = [project for project in candidates if _stem(project).lower() == Path(name).stem.lower()]
        project = self._project_in_title(name) or (named[0] if len(named) == 1 else "")
        return Place("project", self._current_id(project)) if project else None

    def _project_in_title(self, name: str) -> str:
        """Return the project that the file's title names, in case we wrote it from a memory.db since lost."""
        with suppress(OSError), (self._home.memories / name).open(encoding="utf-8-sig", errors="replace") as file:
            if (title := markdown_format.own_title(file.read(20_000))) and Path(name).stem.startswith(_stem(title)):
                # If the project has a file already, this is a copy of it.
                return "" if any(file.project == title for file in markdown_files.select(self._database)) else title
        return ""

    def _name_of(self, place: Place) -> str:
        """Return the place's file name, reserving a unique one for good if it has none."""
        if place.scope != "project":
            return f"{place.scope}.md"
        taken = {file.name.lower(): file.project for file in markdown_files.select(self._database)}
        stem = f"project/{_stem(place.project)}"
        names = chain([f"{stem}.md"], (f"{stem}-{number}.md" for number in count(2)))
        name = next(name for name in names if taken.get(name.lower(), place.project) == place.project)
        if name.lower() not in taken:
            markdown_files.save(self._database, MarkdownFile(name, place.project))
        return name


def with_own_text(home: Home, texts: Sequence[str]) -> Iterator[Path]:
    """Yield the files that have one of the texts outside their memories."""
    for path in (home.memories / name for name in versions(home)) if texts else ():
        with suppress(OSError):
            own = markdown_format.own_text(path.read_text("utf-8", "replace"))
            if Finder(map(fingerprints.of, texts), in_words=True, known=texts).find(own):
                yield path


def _bullets(memories: list[Memory]) -> Counter[Bullet]:
    return Counter(map(markdown_format.bullet_of, memories))


def _stem(project: str) -> str:
    return re.sub(r"[^\w.-]+", "-", Path(project).name).strip(".-")[:60] or "project"


def _parse(content: bytes) -> Document:
    if len(content) > LARGEST_FILE:
        raise MemshareError(f"is larger than {LARGEST_FILE >> 20} MB, so nothing was changed. Shorten it.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    markdown_format.require_plain_text(text)
    if not text.strip():
        raise MemshareError(_EMPTY)
    return markdown_format.parse(text)
