"""The client side of the hooks. It passes the event on unparsed, and prints the server's reply.

It runs on every prompt, so it imports nothing that takes time.
"""

import _json
import os
import select
import sys
import time

from memshare.hook import layout, sockets, transport, variables

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from collections.abc import Callable

WARM_SECONDS = 0.9
COLD_SECONDS = 4.8
_INPUT_SECONDS = 0.7
_LONGEST_FIELD = 1 << 16
_NO_SERVER = b'{"systemMessage":"memshare is not working: its server does not start. `memshare doctor` says why."}'


def run(
    kind: str,
    session_field: str,
    caller: dict[str, str],
    environment: dict[str, str],
    is_wanted: "Callable[[str, bytes], bool] | None" = None,
) -> None:
    """Handle one event, unless `is_wanted` refuses it. Its kind is "stop", "end", or one that gets a reply."""
    started, home = time.monotonic(), layout.data_folder()
    is_disabled = variables.is_disabled(environment)
    # Wait longer in a disabled session: unless it is marked as disabled now, it will be captured later.
    payload = _read_input(COLD_SECONDS if is_disabled else _INPUT_SECONDS)
    if is_wanted and not is_wanted(kind, payload):
        return
    session = field(payload, session_field)
    if session and session != transport.PROBE_SESSION:
        try:
            if is_disabled:
                variables.disable(home, session)
            else:
                variables.record(home, session, caller)
        except OSError:  # The disk is full, say. The server still answers, and tells the user.
            pass
    if is_disabled:
        return
    if kind in ("stop", "end"):
        _link_transcript(home, session, payload)
        if kind == "end":
            layout.create_data_folder(home)
            os.close(os.open(os.path.join(home, layout.SESSION_ENDED), os.O_WRONLY | os.O_CREAT, 0o600))
        if connection := transport.connect(home, WARM_SECONDS):
            ended = session.encode(errors="replace") if kind == "end" else b""
            sockets.send(connection, transport.encode(transport.WAKE, caller, ended))
        else:
            from memshare.hook import launch

            launch.start(home, environment)
    elif 0 < len(payload) < transport.LARGEST_PAYLOAD:
        request, reply = transport.encode(kind, caller, payload), transport.RESTART
        if connection := transport.connect(home, WARM_SECONDS):
            reply = _exchange(connection, request, started, WARM_SECONDS)
        if reply == transport.RESTART:
            from memshare.hook import launch

            # If no server comes up and the turn's end is never reported, this link is the only trace of the session.
            _link_transcript(home, session, payload)
            try:
                connection = launch.start_and_connect(home, environment, started + COLD_SECONDS)
                reply = _exchange(connection, request, started, COLD_SECONDS)
            except launch.StartRefused as refusal:
                reply = transport.OK + _notice(home, kind, session, payload, str(refusal))
            except launch.StartFailed:
                reply = transport.OK + _NO_SERVER if kind == "start" else b""
        sys.stdout.buffer.write(reply[1:])
        sys.stdout.buffer.flush()


def _notice(home: str, kind: str, session: str, payload: bytes, cause: str) -> bytes:
    """Return the reply that tells the user why no server starts, unless the session has been told."""
    # A host whose events have no name would take the reply for recalled text.
    if kind not in ("start", "prompt") or not field(payload, "hook_event_name"):
        return b""
    mark = variables.digest(session + cause).encode() + b"\n"
    with open(os.path.join(home, layout.LOGS, layout.TOLD), "a+b") as told:
        told.seek(0)
        if mark in told:
            return b""
        told.write(mark)
    message = f"memshare is not working: its server does not start. {cause}"
    return b'{"systemMessage":%s}' % _json.encode_basestring_ascii(message).encode()


def _read_input(timeout: float) -> bytes:
    """Read the event from standard input. Anything past the size limit is read and dropped, so that no pipe breaks.

    A pipe that is left open counts as ended once it has been quiet for `timeout` seconds.
    """
    payload = bytearray()
    while select.select([0], [], [], timeout)[0] and (piece := os.read(0, 1 << 16)):
        payload += piece[: transport.LARGEST_PAYLOAD - len(payload)]
    return bytes(payload)


def _exchange(connection: sockets.Socket, request: bytes, started: float, seconds: float) -> bytes:
    sockets.send(connection, request)
    reply = b""
    while True:
        deadline = started + (COLD_SECONDS if reply.startswith(transport.STARTING) else seconds)
        connection.settimeout(max(0.001, deadline - time.monotonic()))
        if not (received := connection.recv(65536)):
            return reply.removeprefix(transport.STARTING)
        reply += received


def _link_transcript(home: str, session: str, payload: bytes) -> None:
    transcript = field(payload, "transcript_path")
    link = os.path.join(home, layout.INBOX, layout.file_name(session) + ".jsonl")
    if session and transcript and not os.path.islink(link):
        layout.create_data_folder(home)
        target = os.path.abspath(transcript.encode(errors="surrogateescape"))  # As UTF-8, whatever the locale.
        try:  # noqa: SIM105 - contextlib takes a millisecond to import
            os.symlink(target, link)
        except FileExistsError:
            pass


def field(payload: bytes, name: str) -> str:
    """Read one string without importing `json`, which would double the hook's time.

    The key cannot be mistaken for text in another value, since quotes are escaped there.
    """
    rest = payload.partition(b'"%s"' % name.encode())[2][:_LONGEST_FIELD].lstrip(b" \t\r\n:")
    return _json.scanstring(rest.decode(errors="replace"), 1)[0] if rest.startswith(b'"') else ""
