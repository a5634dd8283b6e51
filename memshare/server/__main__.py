"""The server process. Clients start it through launch.start, holding the start lock as its standard input."""

import gc
import os
import signal
import sys
import time

from memshare import __version__, logs, settings
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook import transport
from memshare.server import startup
from memshare.settings import Settings
from memshare.store import recovery
from memshare.system import processes


def main() -> None:
    started, stamp = time.monotonic(), transport.code_stamp()
    os.umask(0o077)
    processes.limit_kept_memory()
    os.environ.update(HF_HUB_OFFLINE="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false", LANCEDB_LOG="error")
    # LanceDB starts a thread for each read that is under way, and a busy server never lets one go.
    os.environ["LANCE_IO_THREADS"] = "2"
    # By default a busy thread keeps the interpreter for 5 ms at a time, and a prompt changes threads dozens of times.
    sys.setswitchinterval(0.0005)
    gc.disable()  # Imports make many objects and no garbage.
    home = Home.from_environment()
    os.chdir(home.root)
    startup.require_limits(home)
    log = logs.start(home.log)
    with startup.as_only_server(home):
        try:
            model_name = Settings.current(home).model
        except MemshareError:
            model_name = settings.NO_MODEL  # The server still starts, to tell the user what is wrong.

        from memshare.recall.embedder_loader import ModelLoader

        loader = ModelLoader(model_name)

        from memshare.server.api.state import State
        from memshare.server.service import Service

        recovery.set_aside_if_damaged(home)
        state = State(home, loader)
        service = Service(state, stamp)
        signal.signal(signal.SIGTERM, lambda *_: service.stop())
        service.listen()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        gc.freeze()
        gc.enable()
        log.info("memshare %s is ready after %.1f s", __version__, time.monotonic() - started)
        service.run_until_stopped()
        processes.end_children()  # An export may still be running.
        os._exit(0)


if __name__ == "__main__":
    try:
        main()
    except MemshareError as error:
        sys.exit(str(error))
