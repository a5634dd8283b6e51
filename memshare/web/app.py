"""Put the pages together, and serve them on the loopback interface."""

import logging
import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress

import waitress
from flask import Flask, render_template, request
from werkzeug.exceptions import HTTPException

from memshare.errors import MemshareError
from memshare.home import Home
from memshare.server.api.browsing.health import is_paused
from memshare.web import browser, filters, guard, kept
from memshare.web.pages import dreams, forgetting, health, memories, recalls, sessions, topics, work

_LARGEST_REQUEST = 4 << 20


def serve(port: int, on_ready: Callable[[str], None], opens_browser: bool) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        raise MemshareError(f"Port {port} is taken or not yours to use. Give another, or leave --port out.") from None
    token = secrets.token_urlsafe(24)
    app, address = create(token), f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
    logging.getLogger("waitress").setLevel(logging.ERROR)
    on_ready(address)
    with ExitStack() as stack:
        with suppress(OSError):  # The address is printed anyway.
            if opens_browser:
                app.before_request(stack.enter_context(browser.opening(address)))
        waitress.serve(app, sockets=[listener], threads=8, max_request_body_size=_LARGEST_REQUEST)


def create(token: str) -> Flask:
    app = Flask(__name__)
    app.config.update(MAX_FORM_MEMORY_SIZE=_LARGEST_REQUEST)
    guard.protect(app, token)
    filters.register(app.jinja_env)
    for pages in (memories, topics, forgetting, recalls, sessions, work, dreams, health):
        app.register_blueprint(pages.blueprint)
    app.context_processor(_frame)
    app.register_error_handler(MemshareError, lambda error: _problem(str(error), 400))
    app.register_error_handler(HTTPException, lambda error: _problem(error.description, error.code))
    return app


def _frame() -> dict[str, object]:
    """Return what every page shows at its top."""
    frame = {"is_paused": False, "notice": kept.take(request.args.get("notice", ""))}
    with suppress(MemshareError, OSError):  # Health reports it.
        frame["is_paused"] = is_paused(Home.from_environment())
    return frame


def _problem(message: str, status: int) -> tuple[str, int]:
    return render_template("problem.html", message=message), status
