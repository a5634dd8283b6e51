"""Read the hooks that Copilot has from others than us."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from memshare.hosts.installer.syntax import JSON, JSON5, Unusable
from memshare.lenient_json import dig

OURS = "memshare.json"


def handlers(event: Sequence[str], folder: Path, repository: str = "") -> Iterator[tuple[Path, Any]]:
    """Yield the hooks for an event, given its names, in Copilot's folder and in a repository, each with its file."""
    paths = [*sorted(folder.glob("hooks/*.json")), folder / "settings.json"]
    for pattern in (".github/hooks/*.json", ".github/copilot/settings*.json") if repository else ():
        paths += Path(repository).glob(pattern)
    for path in paths:
        if path != folder / "hooks" / OURS:
            yield from ((path, handler) for name in event for handler in dig(settings(path), list, "hooks", name))


def settings(path: Path) -> dict[str, Any]:
    """Return what a file holds, or nothing if it cannot be read. Copilot reports a broken one itself."""
    for syntax in (JSON, JSON5):  # The second is slow.
        with suppress(OSError, Unusable):
            return syntax.parse(path.read_bytes())
    return {}
