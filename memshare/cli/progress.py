"""Long work, with a bar for whoever is waiting."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Concatenate

from memshare import settings
from memshare.cli.output import say
from memshare.client import P, R
from memshare.errors import MemshareError
from memshare.server import remote

_STAGES = {
    "transcripts": "Reading conversations",
    "commits": "Reading commits",
    "passages": "Embedding passages",
    "sessions": "Indexing",
    "model": "Loading the model",
    "distill": "Distilling",
}


def run_with_progress(operation: Callable[Concatenate[Any, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    totals = dict.fromkeys(_STAGES, 0)
    with progress("Starting") as update:

        def show(pending: dict[str, int]) -> None:
            stage = next(stage for stage in _STAGES if pending.get(stage))
            totals[stage] = max(totals[stage], pending[stage])
            update(description=_STAGES[stage], total=totals[stage], completed=totals[stage] - pending[stage])

        return remote.client()._replace(on_progress=show).call(operation, *args, **kwargs)


def ensure_model(name: str) -> bool:
    """Fetch and prepare the model unless that was done. A failure is no error, since keywords still work."""
    if name == settings.NO_MODEL:
        return False
    from memshare.index.embedding import cache  # Its lock is slow to import.

    if cache.is_prepared(name):
        return True
    try:
        say(f"Fetching and preparing the search model, {name}. This is done once, and takes a minute or two.", err=True)
        source = cache.fetch(name)
        with progress("Preparing the model"):
            cache.prepare(name, source)
    except MemshareError as error:
        say(f"{error} Recall goes by keyword until `memshare reindex` can get it.", err=True)
        return False
    return True


@contextmanager
def progress(description: str) -> Iterator[Callable[..., None]]:
    """Show a bar on standard error, if that is a terminal, and yield a function that updates it."""
    if not sys.stderr.isatty():
        yield lambda **_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        yield partial(bar.update, bar.add_task(description, total=None))
