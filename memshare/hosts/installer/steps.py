"""Preview, apply, check and remove a host's edits. Every file is worked out before the first one is written."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from memshare import files
from memshare.errors import MemshareError
from memshare.hosts.installer.edits import Edit, OwnFile
from memshare.hosts.installer.syntax import Unusable

E = TypeVar("E", bound=Edit)

_ADDED, _REMOVED = "Put {what} in {place}.", "Removed {what} from {place}."
_PRESENT, _BLOCKED = "{place} already has {what}.", "In {place}, something of your own stays in place of {what}."
_CANNOT_ADD = "{place} is read-only, and lacks {what}."
_CANNOT_REMOVE = "{place} is read-only, so it still has {what}. Take out the entries that name memshare."
_PLANNED = {_ADDED: "Would put {what} in {place}.", _REMOVED: "Would remove {what} from {place}."}


class Plan:
    """What installing the edits would do to the files, or else removing them. An invalid file raises here."""

    def __init__(self, edits: Sequence[Edit], is_removal: bool = False) -> None:
        self._old = {edit.path: read(edit.path) for edit in edits}
        self._new = dict(self._old)
        self._outcomes: dict[tuple[str, Path], list[Edit]] = defaultdict(list)
        self._is_removal = is_removal
        for edit in edits:
            with blaming(edit.path):
                if outcome := self._work_out(edit):
                    self._outcomes[outcome, edit.place].append(edit)

    def preview(self) -> Iterator[str]:
        for (outcome, place), edits in self._outcomes.items():
            yield _sentence(_PLANNED.get(outcome, outcome), place, edits)
            if outcome in (_ADDED, _CANNOT_ADD) and not isinstance(edits[0], OwnFile):
                yield _lines(edits)

    def apply(self) -> Iterator[str]:
        for (outcome, place), edits in self._outcomes.items():
            yield _sentence(outcome, place, edits)
            if outcome == _CANNOT_ADD:
                for path in dict.fromkeys(edit.path for edit in edits):
                    yield f"Merge these lines into {path}, or into whatever generates it:"
                    yield _lines([edit for edit in edits if edit.path == path])
            for edit in edits if outcome in (_ADDED, _REMOVED) else ():
                yield from self._write(edit)

    def _work_out(self, edit: Edit) -> str:
        content, is_added = self._new[edit.path], edit.is_wanted and not self._is_removal
        if edit.is_blocked(content):
            return _BLOCKED if is_added else ""
        if (changed := edit.added(content) if is_added else edit.removed(content)) == content:
            return _PRESENT if is_added else ""
        if not is_writable(edit.path):
            return _CANNOT_ADD if is_added else _CANNOT_REMOVE
        self._new[edit.path] = changed
        return _ADDED if is_added else _REMOVED

    def _write(self, edit: Edit) -> Iterator[str]:
        path, old, new = edit.path, self._old[edit.path], self._new[edit.path]
        if old == new:
            return
        backup = backup_of(path)
        if old and edit.is_backed_up and not self._is_removal and is_writable(backup):
            files.replace(backup, old)
            yield f"The file as it was is in {backup}."
        if new is None:
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()  # If that was its last file.
        else:
            files.replace(path, new)
        self._old[path] = new


def fault(edits: Sequence[Edit]) -> str:
    """Return the first thing that keeps the installed edits from working, as a sentence."""
    for edit in edits:
        with blaming(edit.path):
            if edit.is_present(content := read(edit.path)):
                problem = edit.fault(content) if edit.is_wanted else f"still has {edit.what}"
            else:
                problem = f"lacks {edit.what}" if edit.is_wanted and edit.is_required else ""
        if problem:
            return f"{edit.path} {'' if is_writable(edit.path) else 'is read-only, and '}{problem}."
    return ""


def present(edits: Sequence[E]) -> list[E]:
    """Return the edits that are in their files, in any form."""

    def is_present(edit: Edit) -> bool:
        with blaming(edit.path):
            return edit.is_present(read(edit.path))

    return list(filter(is_present, edits))


def read(path: Path) -> bytes | None:
    """Return a file's content, or None if there is no file. A link that leads nowhere is an empty one."""
    return path.read_bytes() if path.exists() else b"" if path.is_symlink() else None


def backup_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.memshare-backup")  # Beside the file, since settings can hold keys.


def is_writable(path: Path) -> bool:
    """Return whether the file can be replaced or created. One that is marked read-only counts as such for root too."""
    target = files.real(path)
    folder = next(folder for folder in target.parents if folder.exists())
    is_locked = target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK))
    return not is_locked and os.access(folder, os.W_OK)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except Unusable as problem:
        raise MemshareError(f"{path} {problem}, and was left as it is. Correct it, then try again.") from None


def _sentence(outcome: str, place: Path, edits: Sequence[Edit]) -> str:
    *first, last = dict.fromkeys(edit.what for edit in edits)
    return outcome.format(what=f"{', '.join(first)} and {last}" if first else last, place=place)


def _lines(edits: Sequence[Edit]) -> str:
    """Return a file that holds these edits and nothing else."""
    content = b""
    for edit in edits:
        content = edit.added(content)
    return content.decode().rstrip()
