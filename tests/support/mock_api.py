"""The paid APIs on loopback: as much of Anthropic's and OpenAI's as the real clients need."""

import json
import re
import threading
import time
import uuid
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

ENDLESS = "blanks, for as long as the client listens"


def text(content):
    return {"type": "text", "text": content}


def tool(name, /, **arguments):
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", "name": name, "input": arguments}


def error(status, kind, message, **headers):
    return {"status": status, "error": {"type": kind, "message": message}, "headers": headers}


def raw(status, body):
    """A response with just this body: text, or else a value to send as JSON."""
    return {"status": status, "body": body if isinstance(body, str) else json.dumps(body), "headers": {}}


def completion(content, finish_reason="stop", **fields):
    return raw(200, {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}], **fields})


def vector(content, width=64):
    """Texts that share words are near each other."""
    slots = {zlib.crc32(word.encode()) % width for word in re.findall(r"\w+", content.lower())} or {0}
    return [(slot in slots) / len(slots) ** 0.5 for slot in range(width)]


class MockApi(ThreadingHTTPServer):
    """Set `replies` to the next answers: content blocks, an error, or a function from the request to either.

    `usual` is the answer when they have run out. `requests` has every request for a message, and `embedded` every
    request for vectors.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.embedded = []
        self.embedding_status = 200
        self.replies = []
        self.usual = [text("Understood.")]
        # `shutdown` waits for the next poll.
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """The client drops idle connections."""

    def last_sent(self):
        return json.dumps(self.requests[-1]["messages"], ensure_ascii=False)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        path = urlsplit(self.path).path  # As a proxy, it is given the whole URL.
        if path == "/v1/embeddings":
            self._embed(body)
            return
        if path not in ("/v1/messages", "/v1/chat/completions"):
            self._send(200, "application/json", json.dumps({"input_tokens": 100}))
            return
        self.server.requests.append({**body, "authorization": self.headers.get("authorization")})
        reply = self.server.replies.pop(0) if self.server.replies else self.server.usual
        reply = reply(body) if callable(reply) else reply
        if reply is ENDLESS:
            self._send_blanks()
        elif isinstance(reply, dict):
            content = reply["body"] if "body" in reply else json.dumps({"type": "error", "error": reply["error"]})
            self._send(reply["status"], "application/json", content, **reply["headers"])
        elif path == "/v1/chat/completions" and body.get("stream"):
            chunks = [*map(json.dumps, _chunks(reply[0])), "[DONE]"]
            self._send(200, "text/event-stream", "".join(f"data: {chunk}\n\n" for chunk in chunks))
        elif path == "/v1/chat/completions":
            content = reply[0].get("text") or json.dumps(reply[0]["input"])
            self._send(200, "application/json", json.dumps({"choices": [{"message": {"content": content}}]}))
        else:
            events = _events(body["model"], reply)
            self._send(
                200, "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
            )

    def _embed(self, body):
        self.server.embedded.append({**body, "authorization": self.headers.get("authorization")})
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        data = [{"index": index, "embedding": vector(each)} for index, each in enumerate(texts)]
        self._send(self.server.embedding_status, "application/json", json.dumps({"data": data}))

    def _send(self, status, content_type, content, **headers):
        self.send_response(status)
        for name, value in {"content-type": content_type, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.send_header("content-length", str(len(content.encode())))
        self.end_headers()
        self.wfile.write(content.encode())

    def _send_blanks(self):
        self.send_response(200)
        self.end_headers()
        while True:
            self.wfile.write(b" ")
            time.sleep(0.1)

    def log_message(self, *_):
        pass


def _events(model, blocks):
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{uuid.uuid4().hex[:24]}", "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = text(""), {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = (
                {**block, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(block["input"])},
            )
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _chunks(block):
    if block["type"] == "text":
        delta, reason = {"content": block["text"]}, "stop"
    else:
        function = {"name": block["name"], "arguments": json.dumps(block["input"])}
        delta = {"tool_calls": [{"index": 0, "id": block["id"], "type": "function", "function": function}]}
        reason = "tool_calls"
    yield {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
