"""Open the viewer in the user's browser without putting its token on a command line, which every user can read."""

import html
import signal
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def opening(address: str) -> Iterator[Callable[[], None]]:
    """Give the browser a file that only this user can read, and that leads to the address. Yield what deletes it.

    The file is in the home folder and not hidden, since a browser that is installed as a snap can read no other.
    """
    with tempfile.NamedTemporaryFile("w", dir=Path.home(), prefix="memshare-", suffix=".html", delete=False) as file:
        file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(address)}">')
    page = Path(file.name)

    def delete() -> None:
        page.unlink(missing_ok=True)

    def show() -> None:
        if not webbrowser.open(page.as_uri()):
            delete()

    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:  # That would end the process and leave the file.
            signal.signal(ending, signal.default_int_handler)
    threading.Thread(target=show, daemon=True).start()  # A browser that runs in the terminal does not return.
    try:
        yield delete
    finally:
        delete()
