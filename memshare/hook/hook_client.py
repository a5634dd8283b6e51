"""The client side of the hooks. It passes the event on unparsed, and prints the server's reply.

It runs on every prompt, so it imports nothing that takes time.
"""

import _json
import os
import select
import sys
import time

from memshare.hook import layout, transport, variables

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from collections.abc import Callable

WARM_SECONDS = 0.9
COLD_SECONDS = 4.8  # If the server has to start.
# The kinds of event that may wait longer. A host does not wait for "choose", which waits for a language model.
PATIENCE_SECONDS = {"start": 9, "choose": 60}
_STARTED = time.monotonic()  # Every deadline counts from here.
_INPUT_SECONDS = 0.7
_LONGEST_FIELD = 1 << 16
_NOT_WORKING = "memshare is not working: its server does not start."


class Call:
    """An event, as far as the hook's own process needs to know it."""

    def __init__(self, kind: str, session: str, transcript: str = "", fields: dict[str, str] | None = None) -> None:
        self.kind = kind  # "stop" or "end", which get no reply, or a kind of `hosts.base.Event`.
        self.session, self.transcript = session, transcript
        self.fields = fields or {}  # More for the host to read in the server. A name in upper case is a variable.


def read_input(environment: dict[str, str]) -> bytes:
    """Read the event from standard input. Anything past the size limit is read and dropped, so that no pipe breaks.

    A pipe that is left open counts as ended once it has been quiet for a while. A disabled session waits longer:
    unless it is marked as disabled now, it will be captured later.
    """
    timeout, payload = COLD_SECONDS if variables.is_disabled(environment) else _INPUT_SECONDS, bytearray()
    while select.select([0], [], [], timeout)[0] and (piece := os.read(0, 1 << 16)):
        payload += piece[: transport.LARGEST_PAYLOAD - len(payload)]
    return bytes(payload)


def run(
    call: Call, payload: bytes, caller: dict[str, str], environment: dict[str, str], notice: "Callable[[str], bytes]"
) -> None:
    """Handle one event. `notice` makes the reply that shows the user a message."""
    home, is_disabled = layout.data_folder(), variables.is_disabled(environment)
    if call.kind == "tool" and not os.path.exists(layout.waiting_file(home, call.session)):
        return
    if call.session and call.session != transport.PROBE_SESSION:
        try:
            if is_disabled:
                variables.disable(home, call.session)
            else:
                variables.record(home, call.session, caller)
                if call.kind == "start":
                    note_start(home, call.session, payload)
        except OSError:  # The disk is full, say. The server still answers, and tells the user.
            pass
    if is_disabled:
        return
    if call.kind in ("stop", "end"):
        _wake_server(home, call, caller, environment)
    elif 0 < len(payload) < transport.LARGEST_PAYLOAD:
        request = transport.encode(call.kind, caller, payload)
        sys.stdout.buffer.write(_ask(home, call, request, environment, notice))
        sys.stdout.buffer.flush()


def note_start(home: str, session: str, payload: bytes) -> None:
    """Note the briefing that a start calls for. One that is still owed from before says more than a resume's."""
    source = field(payload, "source")
    if source != "resume" or not os.path.exists(layout.owed_file(home, session)):
        owe_briefing(home, session, source)


def owe_briefing(home: str, session: str, source: str) -> None:
    """Note that a session needs the briefing for a start from this source. Whatever delivers it removes the note."""
    os.makedirs(os.path.join(home, layout.WAITING), 0o700, exist_ok=True)
    with open(layout.owed_file(home, session), "wb") as marker:
        marker.write(source.encode(errors="replace"))


def _wake_server(home: str, call: Call, caller: dict[str, str], environment: dict[str, str]) -> None:
    _link_transcript(home, call)
    if call.kind == "end":
        layout.create_data_folder(home)
        os.close(os.open(os.path.join(home, layout.SESSION_ENDED), os.O_WRONLY | os.O_CREAT, 0o600))
    if connection := transport.connect(home, WARM_SECONDS):
        ended = call.session.encode(errors="replace") if call.kind == "end" else b""
        transport.send(connection, transport.encode(transport.WAKE, caller, ended))
    else:
        from memshare.hook import launch

        launch.start(home, environment)


def _ask(home: str, call: Call, request: bytes, environment: dict[str, str], notice: "Callable[[str], bytes]") -> bytes:
    """Return the server's reply, or the notice that no server starts."""
    seconds, reply = PATIENCE_SECONDS.get(call.kind, WARM_SECONDS), transport.RESTART
    if call.kind == "prompt" and os.path.exists(layout.owed_file(home, call.session)):
        seconds = COLD_SECONDS
    if connection := transport.connect(home, WARM_SECONDS):
        reply = _exchange(connection, request, seconds)
    if reply != transport.RESTART:
        return reply[1:]
    from memshare.hook import launch

    # If no server comes up and the turn's end is never reported, this link is the only trace of the session.
    _link_transcript(home, call)
    seconds = max(seconds, COLD_SECONDS)
    try:
        return _exchange(launch.start_and_connect(home, environment, _STARTED + seconds), request, seconds)[1:]
    except launch.StartRefused as refusal:
        is_news = call.kind in ("start", "prompt") and _is_news(home, f"{call.session}{refusal}")
        return notice(f"{_NOT_WORKING} {refusal}") if is_news else b""
    except launch.StartFailed:
        return notice(f"{_NOT_WORKING} `memshare doctor` says why.") if call.kind == "start" else b""


def _is_news(home: str, message: str) -> bool:
    """Return True only the first time."""
    mark = variables.digest(message).encode() + b"\n"
    with open(os.path.join(home, layout.LOGS, layout.TOLD), "a+b") as told:
        told.seek(0)
        return mark not in told and bool(told.write(mark))


def _exchange(connection: transport.Socket, request: bytes, seconds: float) -> bytes:
    transport.send(connection, request)
    reply = b""
    while True:
        deadline = _STARTED + max(seconds, COLD_SECONDS if reply.startswith(transport.STARTING) else 0)
        connection.settimeout(max(0.001, deadline - time.monotonic()))
        if not (received := connection.recv(65536)):
            return reply.removeprefix(transport.STARTING)
        reply += received


def _link_transcript(home: str, call: Call) -> None:
    link = os.path.join(home, layout.INBOX, layout.file_name(call.session) + ".jsonl")
    if call.session and call.transcript and not os.path.islink(link):
        layout.create_data_folder(home)
        target = os.path.abspath(call.transcript.encode(errors="surrogateescape"))  # As UTF-8, whatever the locale.
        try:  # noqa: SIM105 - contextlib takes a millisecond to import
            os.symlink(target, link)
        except FileExistsError:
            pass


def system_message(message: str) -> bytes:
    """Return a notice in the form that several hosts share."""
    return b'{"systemMessage":%s}' % _json.encode_basestring_ascii(message).encode()


def field(payload: bytes, name: str) -> str:
    """Read one string without importing `json`, which would double the hook's time.

    The key cannot be mistaken for text in another value, since quotes are escaped there.
    """
    rest = payload.partition(b'"%s"' % name.encode())[2][:_LONGEST_FIELD].lstrip(b" \t\r\n:")
    return _json.scanstring(rest.decode(errors="replace"), 1)[0] if rest.startswith(b'"') else ""
