"""A mock of a hosted model's OpenAI-compatible API."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop"):
    return Reply({"choices": [{"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}]})


def memories(*pairs):
    found = [{"quote": quote, "statement": statement, "type": "semantic"} for quote, statement in pairs]
    return completion(json.dumps({"memories": found}))


def to_extract(request):
    turns = map(json.loads, request["messages"][-1]["content"].split("\n"))
    return [turn["text"] for turn in turns if turn["use"] == "extract"]


def keep_everything(request):
    return memories(*((text, text) for text in to_extract(request)))


class ModelServer(ThreadingHTTPServer):
    """Gives the replies in `script` first, and then whatever `answer` makes of the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.answer = [], keep_everything
        self.requests, self.last_headers = [], {}
        self.stopping = threading.Event()

    def hang(self):
        self.stopping.wait()
        return Reply(status=503)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.last_headers = self.headers
        reply = self.server.script.pop(0) if self.server.script else self.server.answer(request)
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(reply.body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def model_server():
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()
