"""Listen on the socket, hand each request to its operation, and exit when idle or out of date."""

import logging
import os
import pkgutil
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import orjson

from memshare.client import OPERATIONS
from memshare.errors import MemshareError
from memshare.hook import layout, transport
from memshare.hook.transport import Request
from memshare.hosts.registry import HOSTS
from memshare.privacy import session_variables
from memshare.server import api
from memshare.server.api import hooks
from memshare.server.api.context import Context
from memshare.server.api.state import State
from memshare.server.scheduler import Scheduler
from memshare.server.writer import WriterThread
from memshare.settings import Settings

_COMMAND_EDIT_WAIT_SECONDS = 30

_log = logging.getLogger(__name__)

for module in pkgutil.iter_modules(api.__path__):
    import_module(f"{api.__name__}.{module.name}")  # Each registers its operations.


class Dispatcher:
    """Answers requests, however they arrive."""

    def __init__(self, state: State) -> None:
        self.state, self.writer = state, WriterThread(state)

    def answer_hook(self, request: Request, send: Callable[[bytes], None]) -> None:
        hooks.answer(Context(self.state, self.writer, self.state.policy(request.variables)), request, send)

    def run_operation(self, request: Request, report: Callable[[dict[str, int]], None]) -> object:
        if notice := self.writer.stuck_notice():
            raise MemshareError(notice)
        environment = session_variables.of_command(request.variables, request.session)
        Settings.load(self.state.home.config, environment)  # Bad settings are reported before anything is done.
        if host := HOSTS.get(request.host):
            host.check_access(self.state.home, request)
        self.writer.take_in_edits(_COMMAND_EDIT_WAIT_SECONDS)
        policy = self.state.policy(environment).for_session(request.session)
        context = Context(self.state, self.writer, policy, host, report)
        args, kwargs = orjson.loads(request.payload.decode(errors="replace"))  # An argument may not be UTF-8.
        return OPERATIONS[request.name](context, *args, **kwargs)


class Service:
    def __init__(self, state: State, stamp: str) -> None:
        self._state = state
        self._stamp = stamp
        self._dispatcher = Dispatcher(state)
        self._scheduler = Scheduler(state, self._dispatcher.writer)
        self._dispatcher.writer.start()
        self._scheduler.start()
        self._last_used = time.monotonic()
        self._stopping = threading.Event()
        self._handlers = ThreadPoolExecutor(32)

    def listen(self) -> None:
        """Start accepting requests. The working directory is the data folder; the umask keeps the socket private."""
        Path(layout.SOCKET).unlink(missing_ok=True)
        listener = socket.socket(fileno=transport.listen())
        threading.Thread(target=self._accept, args=[listener], daemon=True).start()

    def run_until_stopped(self) -> None:
        while not self._stopping.wait(1):
            can_be_found = os.path.exists(layout.SOCKET) and os.path.exists(self._state.home.server_lock)
            if self._state.must_restart or self._has_been_idle() or not can_be_found:
                self.stop()
        self._dispatcher.writer.stop(timeout=3)
        time.sleep(0.05)  # For replies that are on their way.

    def stop(self) -> None:
        if not self._stopping.is_set():
            Path(layout.SOCKET).unlink(missing_ok=True)
            self._stopping.set()

    def _has_been_idle(self) -> bool:
        seconds = Settings.idle_seconds
        with suppress(MemshareError):
            seconds = self._state.own_settings.idle_seconds
        is_unused = time.monotonic() - self._last_used > seconds
        return is_unused and self._state.loader.is_settled.is_set() and self._scheduler.is_idle

    def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                self._handlers.submit(self._serve, listener.accept()[0])
            except OSError:  # Out of descriptors, say.
                time.sleep(0.1)
            except (RuntimeError, MemoryError):  # A limit allows no more threads. Listening on would stall each hook.
                self.stop()
                _log.exception("The server cannot start a thread")
                return

    def _serve(self, connection: socket.socket) -> None:
        try:
            # A hook that has passed its deadline is gone, and that is no fault of the server's.
            with connection, suppress(ConnectionError, TimeoutError):
                connection.settimeout(10)
                with connection.makefile("rb") as stream:
                    data = stream.read(2 * transport.LARGEST_PAYLOAD)
                if data:
                    self._dispatch(connection, Request(data))
        except Exception:
            _log.exception("A request failed")

    def _dispatch(self, connection: socket.socket, request: Request) -> None:
        if transport.PEEK in request.fields:
            if not self._is_out_of_date(request):
                connection.sendall(transport.OK)
                self._answer_command(connection, request)
            return
        self._last_used = time.monotonic()
        self._state.keep_keys(request.variables)
        if request.name == transport.WAKE:
            if ended := request.payload.decode():
                self._state.ended_sessions.add(ended)
            self._dispatcher.writer.submit(lambda: None)
        elif self._is_out_of_date(request):
            self.stop()
            connection.sendall(transport.RESTART)
        elif request.name in hooks.KINDS:
            if self._state.loader.has_just_started:
                connection.sendall(transport.STARTING)
            if request.name == "prompt":  # The other hooks use no model.
                self._state.loader.wait()
            self._dispatcher.answer_hook(request, partial(_send_whole, connection))
        else:
            connection.sendall(transport.OK)
            self._state.loader.wait()
            self._answer_command(connection, request)

    def _answer_command(self, connection: socket.socket, request: Request) -> None:
        def send(**message: object) -> None:
            connection.sendall(orjson.dumps(message) + b"\n")

        try:
            send(result=self._dispatcher.run_operation(request, lambda pending: send(progress=pending)))
        except MemshareError as error:
            send(error=str(error))
        except ConnectionError:
            raise
        except Exception as error:
            _log.exception("%s failed", request.name)
            self._state.record_error(error)
            send(error=f"{request.name} failed with {type(error).__name__}. See {self._state.home.log}.")

    def _is_out_of_date(self, request: Request) -> bool:
        """Return whether the server must restart before it can answer the request."""
        if request.stamp != self._stamp or self._state.must_restart or self._stopping.is_set():
            return True
        try:
            # A command's variables can ask for another embedding model. A session's cannot, since others are running.
            if request.host or request.session:
                return self._state.own_settings.model != self._state.loader.name
            return Settings.load(self._state.home.config, request.variables).model != self._state.loader.name
        except MemshareError:
            return False  # The operation reports it.


def _send_whole(connection: socket.socket, reply: bytes) -> None:
    """Send a hook's reply and end it, so that the hook does not wait for what the server does next."""
    connection.sendall(transport.OK + reply)
    with suppress(OSError):  # The hook may have read it and gone already.
        connection.shutdown(socket.SHUT_WR)
