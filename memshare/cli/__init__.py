"""The `memshare` command. To stay quick, it loads only the command that is run, and leaves the work to the server."""

import gc
import sys


def main() -> None:
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        if sys.argv[1:] == ["statusline"]:  # It runs after every message, and click would double its time.
            from memshare.cli.status_line import show

            show()
        else:
            from memshare.cli.commands import cli

            cli(prog_name="memshare")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        from memshare.cli.failure import message

        sys.exit(message(error))
    finally:
        gc.freeze()  # This spares the exit a search through all that was imported.
