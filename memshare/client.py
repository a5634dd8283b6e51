"""Call the server's operations from a command, with their argument and result types checked.

The status line imports this module after every message, so it imports little.
"""

import json
import os
import time
from collections.abc import Callable, Iterator
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from memshare.errors import MemshareError
from memshare.hook import launch, layout, transport

P = ParamSpec("P")
R = TypeVar("R")

OPERATIONS: dict[str, Callable[..., Any]] = {}
_ANSWER_SECONDS = 5
_PEEK_SECONDS = 2


def operation(function: Callable[P, R]) -> Callable[P, R]:
    """Register a function for clients to call. The server passes the first argument; the rest are JSON values."""
    assert OPERATIONS.setdefault(function.__name__, function) is function
    return function


class _Declined(ConnectionError):
    """The server did not take the request, so it is safe to send again."""


class Client(NamedTuple):
    home: str
    environment: dict[str, str]  # For a server that has to be started.
    caller: dict[str, str]  # See `transport.encode`.
    on_progress: Callable[[dict[str, int]], None] = lambda _: None

    def call(self, function: Callable[Concatenate[Any, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run an operation, on a new server if none is running or the running one is out of date."""
        logs = os.path.join(self.home, layout.LOGS)
        try:
            return cast(R, self._start_and_exchange(_request(function, self.caller, args, kwargs)))
        except launch.StartRefused as refusal:
            raise MemshareError(f"The server did not start. {refusal}") from None
        except launch.StartFailed:
            with open(os.path.join(logs, layout.STARTUP_LOG), errors="replace") as printed:
                cause = printed.read().strip().rpartition("\n")[2]
            raise MemshareError(f"The server did not start: {cause}") from None
        except (TimeoutError, BlockingIOError):
            raise MemshareError("The server does not answer. Run `memshare server stop`, then try again.") from None
        except ConnectionError:
            log = os.path.join(logs, layout.SERVER_LOG)
            raise MemshareError(f"The server stopped before it had answered. Try again, or see {log}.") from None

    def peek(self, function: Callable[Concatenate[Any, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R | None:
        """Run an operation that only reads, if a server can do so now. None is started, stopped or kept alive."""
        request = _request(function, {**self.caller, transport.PEEK: "1"}, args, kwargs)
        try:
            connection = transport.connect(self.home, _PEEK_SECONDS)
            return cast(R, self._exchange(connection, request, _PEEK_SECONDS)) if connection else None
        except (MemshareError, OSError):
            return None

    def _start_and_exchange(self, request: bytes) -> object:
        for _ in range(3):
            connection = launch.start_and_connect(self.home, self.environment, time.monotonic() + launch.START_SECONDS)
            try:
                return self._exchange(connection, request, None)
            except _Declined:
                continue
        raise ConnectionError

    def _exchange(self, connection: transport.Socket, request: bytes, seconds: float | None) -> object:
        try:
            connection.settimeout(seconds or _ANSWER_SECONDS)
            transport.send(connection, request)
            if connection.recv(1) != transport.OK:
                raise _Declined
            connection.settimeout(seconds)
            for message in map(json.loads, _lines(connection)):
                if "error" in message:
                    raise MemshareError(message["error"])
                if "result" in message:
                    return message["result"]
                self.on_progress(message["progress"])
            raise ConnectionError
        finally:
            connection.close()


def _request(function: Callable[..., object], caller: dict[str, str], *arguments: object) -> bytes:
    payload = json.dumps(arguments, ensure_ascii=False).encode(errors="surrogateescape")
    return transport.encode(function.__name__, caller, payload)


def _lines(connection: transport.Socket) -> Iterator[bytearray]:
    unfinished = bytearray()
    while received := connection.recv(1 << 16):
        unfinished += received
        if b"\n" in received:
            *lines, unfinished = unfinished.split(b"\n")
            yield from lines
