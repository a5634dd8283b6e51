"""Call the server's operations from a command, with their argument and result types checked."""

import json
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from memshare import files
from memshare.errors import MemshareError
from memshare.hook import launch, layout, sockets, transport

P = ParamSpec("P")
R = TypeVar("R")

OPERATIONS: dict[str, Callable[..., Any]] = {}
_ANSWER_SECONDS = 5


def operation(function: Callable[P, R]) -> Callable[P, R]:
    """Register a function for clients to call. The server passes the first argument; the rest are JSON values."""
    assert OPERATIONS.setdefault(function.__name__, function) is function
    return function


@dataclass(frozen=True)
class Client:
    home: str
    environment: dict[str, str]  # For a server that has to be started.
    caller: dict[str, str]  # See `transport.encode`.
    on_progress: Callable[[dict[str, int]], None] = lambda _: None

    def call(self, function: Callable[Concatenate[Any, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run an operation, on a new server if none is running or the running one is out of date."""
        arguments = files.as_utf8(json.dumps([args, kwargs], ensure_ascii=False)).encode()
        try:
            return cast(R, self._exchange(transport.encode(function.__name__, self.caller, arguments)))
        except launch.StartRefused as refusal:
            raise MemshareError(f"The server did not start. {refusal}") from None
        except launch.StartFailed:
            printed = Path(self.home, layout.LOGS, layout.STARTUP_LOG).read_text(errors="replace")
            cause = printed.strip().rpartition("\n")[2]
            raise MemshareError(f"The server did not start: {cause}") from None
        except (TimeoutError, BlockingIOError):
            raise MemshareError("The server does not answer. Run `memshare server stop`, then try again.") from None
        except ConnectionError:
            log = Path(self.home, layout.LOGS, layout.SERVER_LOG)
            raise MemshareError(f"The server stopped before it had answered. Try again, or see {log}.") from None

    def _exchange(self, request: bytes) -> object:
        for _ in range(3):
            deadline = time.monotonic() + launch.START_SECONDS
            descriptor = launch.start_and_connect(self.home, self.environment, deadline).detach()
            with socket.socket(fileno=descriptor) as connection, connection.makefile("rb") as reply:
                connection.settimeout(_ANSWER_SECONDS)
                sockets.send(connection, request)
                if reply.read(1) != transport.OK:
                    continue
                connection.settimeout(None)
                for message in map(json.loads, reply):
                    if "error" in message:
                        raise MemshareError(message["error"])
                    if "result" in message:
                        return message["result"]
                    self.on_progress(message["progress"])
                break
        raise ConnectionError
