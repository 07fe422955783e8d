"""An LLM API on loopback, on which a scripted model answers in each protocol."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

import gemini
from protocols import Chat, Messages, Protocol, Refusal, Responses
from script import Request, Turn

Model = Callable[[Request], Turn]


class Upstream(ThreadingHTTPServer):
    def __init__(self, model: Model) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.model = model
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.software = "scripted"  # This is the Server header of its replies.
        self.requests: list[Request] = []
        self.refusals: list[str] = []
        # Each key is a regular expression for whole paths.
        self.protocols: dict[str, Protocol] = {
            "/v1/chat/completions": Chat(),
            "/v1/responses": Responses(),
            "/v1/messages": Messages(),
            gemini.ROUTE: gemini.Gemini(),
        }


@contextmanager
def serving(model: Model) -> Iterator[Upstream]:
    """Run an upstream, which must not have had to refuse a request when the block ends."""
    with Upstream(model) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
    assert server.refusals == []


class Handler(BaseHTTPRequestHandler):
    server: Upstream

    def version_string(self) -> str:
        return self.server.software

    def do_POST(self) -> None:
        path = urlsplit(self.path).path
        (protocol,) = (protocol for route, protocol in self.server.protocols.items() if re.fullmatch(route, path))
        data = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(data)
        try:
            protocol.authorise(self, data)
            request = protocol.read(body)
        except Refusal as refusal:
            self.server.refusals.append(str(refusal))
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": str(refusal)}}
            self.reply(400, "application/json", [json.dumps(error).encode()])
            return
        self.server.requests.append(request)
        whole, events = protocol.write(body, self.server.model(request))
        if protocol.streams(path, body):
            self.reply(200, protocol.stream_type, protocol.frames(events))
        else:
            self.reply(200, "application/json", [json.dumps(whole).encode()])

    def reply(self, status: int, content_type: str, parts: list[bytes]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        for part in parts:
            self.wfile.write(part)
