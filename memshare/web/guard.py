"""Only the user's own browser tab gets in, and no page can load or run anything but our own files.

The token is in every address, and not in a cookie, which the browser would also send to each other port of this host.
"""

import re
import secrets
from typing import Any

from flask import Flask, Response, request

_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d+)?")  # An SSH tunnel may have another port.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # With none at all, a form's Origin would be `null`.
    "X-Content-Type-Options": "nosniff",
}


def protect(app: Flask, token: str) -> None:
    @app.before_request
    def refuse_strangers() -> Response | None:
        host = request.headers.get("Host", "")
        if not _OWN_HOST.fullmatch(host) or request.headers.get("Origin") not in (None, f"http://{host}"):
            return Response("The viewer answers only its own pages, on this machine.", 403, mimetype="text/plain")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            advice = "Open the address that the viewer printed when it started. It is new each time."
            return Response(advice, 403, mimetype="text/plain")
        return None

    @app.url_defaults
    def add_token(_endpoint: str, values: dict[str, Any]) -> None:
        values["token"] = token

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
