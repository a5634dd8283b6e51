"""The server process. Clients start it through wire.start, holding the start lock as its standard input."""

import gc
import importlib.util
import logging
import os
import signal
import sys
import time

from filelock import FileLock

from memshare import __version__, settings, system
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.server import logs, wire
from memshare.store import recovery

# A cold prompt has five seconds. Past this, a keyword answer is better than none.
_MODEL_WAIT_SECONDS = 3.7


def main() -> None:
    started, stamp = time.monotonic(), wire.code_stamp()
    os.closerange(3, 256)  # The client may be waiting for a pipe that the hook inherited to close.
    os.umask(0o077)
    system.allow_more_open_files()
    os.environ.update(HF_HUB_OFFLINE="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false", LANCEDB_LOG="error")
    # LanceDB starts a thread for each read that is under way, and a busy server never lets one go.
    os.environ["LANCE_IO_THREADS"] = "2"
    # By default a busy thread keeps the interpreter for 5 ms at a time, and a prompt changes threads dozens of times.
    sys.setswitchinterval(0.0005)
    gc.disable()  # Imports make many objects and no garbage.
    home = Home.from_environment()
    os.chdir(home.root)
    logs.start(home.log)
    with FileLock(home.server_lock, timeout=10):
        home.server_pid.write_text(str(os.getpid()))
        try:
            model_name = settings.current(home).model
        except MemshareError:
            model_name = settings.NO_MODEL  # The server still starts, to tell the user what is wrong.

        from memshare.server.model_loader import ModelLoader

        loader = ModelLoader(model_name)

        # LanceDB takes a while to import, which the model's thread uses.
        _defer_import("lance_namespace_urllib3_client")
        from memshare.server.service import Service
        from memshare.server.state import State

        recovery.set_aside_if_damaged(home)
        state = State(home, loader)
        service = Service(state, stamp)
        signal.signal(signal.SIGTERM, lambda *_: service.stop())
        if not loader.is_exporting:
            loader.is_settled.wait(_MODEL_WAIT_SECONDS - (time.monotonic() - started))
        service.listen()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        gc.freeze()
        gc.enable()
        logging.getLogger("memshare").info("memshare %s is ready after %.1f s", __version__, time.monotonic() - started)
        service.run_until_stopped()
        # The server leads its own process group, so this ends an export that is still running, and nothing else.
        if os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGTERM)
        os._exit(0)


def _defer_import(package: str) -> None:
    """Let a package's modules be imported, and run its own `__init__` only if something of that is asked for.

    LanceDB needs a few types from its REST client, whose `__init__` builds the whole client: half of a cold start.
    """
    if not (spec := importlib.util.find_spec(package)) or not (loader := spec.loader):
        return
    module = sys.modules[package] = importlib.util.module_from_spec(spec)

    def load_for(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        del module.__dict__["__getattr__"]
        loader.exec_module(module)
        return getattr(module, name)

    module.__dict__["__getattr__"] = load_for


if __name__ == "__main__":
    try:
        main()
    except MemshareError as error:
        sys.exit(str(error))
